//! Reads a text file as editors and spreadsheets really save it.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// The file's text, with every line ending in `\n`. A byte order mark picks UTF-8 or UTF-16;
/// without one, what is not UTF-8 is taken as Windows-1252.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!(
            "the file is over the limit of {} MiB",
            max_bytes >> 20
        )));
    }
    let unmarked: &Encoding = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    Ok(unmarked.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
