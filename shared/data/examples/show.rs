//! `show FOLDER` prints each data file there as scripts get it.

fn main() -> Result<(), String> {
    let folder = std::env::args_os().nth(1).ok_or("usage: show FOLDER")?;
    for (name, file) in worldmesh_data::DataFiles::read(folder.as_ref())?.0 {
        println!("{name}: {:#}", file.typed::<serde_json::Value>()?);
    }
    Ok(())
}
