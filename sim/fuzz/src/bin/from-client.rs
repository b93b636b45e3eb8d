#![no_main]

libfuzzer_sys::fuzz_target!(init: worldmesh_fuzz::write_sample("from-client"), |bytes: &[u8]| {
    worldmesh_fuzz::from_client(bytes);
});
