#![no_main]

libfuzzer_sys::fuzz_target!(init: worldmesh_fuzz::write_sample("values"), |bytes: &[u8]| {
    worldmesh_fuzz::values(bytes);
});
