//! `write LANGUAGE SCHEMA FOLDER` writes the types of a schema, so that a client's tests can compile them.
//!
//! `SCHEMA` is a file with the schema's bytes as a Welcome has them, or `awkward` for that of `tests/awkward`.

#[path = "../tests/awkward/mod.rs"]
mod awkward;

use std::path::Path;

use worldmesh_bindings::Language;
use worldmesh_protocol::GameSchema;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, language, schema, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: write LANGUAGE SCHEMA FOLDER".into());
    };
    let language = Language::named(language).ok_or("there is no such language")?;
    let schema = match schema.as_str() {
        "awkward" => awkward::schema(),
        file => GameSchema::decode(&std::fs::read(file)?)?,
    };
    std::fs::create_dir_all(folder)?;
    for file in language.write(&schema) {
        std::fs::write(Path::new(folder).join(file.name), file.text)?;
    }
    Ok(())
}
