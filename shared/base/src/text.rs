//! Reads a text file as editors and spreadsheets really save it.

use std::io::{self, Read};
use std::path::Path;

/// The file's text, with every line ending in `\n`. It is UTF-8, or what a byte order mark says.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<String> {
    decode(&read_bytes(path, max_bytes)?)
}

pub fn read_bytes(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!(
            "the file is over the limit of {} MiB",
            max_bytes >> 20
        )));
    }
    Ok(bytes)
}

pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if has_errors {
        let line =
            text.lines().take_while(|it| !it.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        let problem =
            format!("line {line} is not {} text: save the file as UTF-8", encoding.name());
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_saved(bytes: &[u8]) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path(), 100).map_err(|error| error.to_string())
    }

    #[test]
    fn a_byte_order_mark_and_any_line_ending_give_the_same_text() {
        for bytes in [&b"\xc3\xab\n"[..], b"\xef\xbb\xbf\xc3\xab\r\n", b"\xff\xfe\xeb\0\r\0"] {
            assert_eq!(read_saved(bytes).as_deref(), Ok("ë\n"));
        }
    }

    #[test]
    fn a_byte_that_is_not_text_is_named_by_its_line() {
        let error = read_saved(b"Zo\xc3\xab\r\n\r\ncaf\xe9\r\n").unwrap_err();
        assert_eq!(error, "line 3 is not UTF-8 text: save the file as UTF-8");
    }
}
