//! A tile layer, in any of Tiled's encodings.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::element::Element;
use super::{Extent, MapError};

/// The bits above these say how a tile is flipped.
pub const TILE_BITS: u32 = 0x0fff_ffff;

/// All of a finite layer, or one chunk of an infinite one.
pub struct Patch<'a> {
    pub extent: Extent,
    data: Element<'a>,
    content: Element<'a>,
}

/// `shift` is the layer's offset in tiles.
pub fn patches(
    layer: Element<'_>,
    is_infinite: bool,
    shift: [i64; 2],
) -> Result<Vec<Patch<'_>>, MapError> {
    let data = layer.all("data").next().ok_or_else(|| layer.error("the layer has no <data>"))?;
    let patch = |measured: Element<'_>, content| {
        let corner = |name| Ok(i64::from(measured.optional::<i32>(name)?.unwrap_or(0)));
        let side = |name| measured.required::<u32>(name).map(i64::from);
        let corner = [corner("x")? + shift[0], corner("y")? + shift[1]];
        let extent = Extent::new(corner, [side("width")?, side("height")?]);
        extent.size().map_err(|problem| measured.error(problem))?;
        Ok(Patch { extent, data, content })
    };
    if is_infinite {
        data.all("chunk").map(|chunk| patch(chunk, chunk)).collect()
    } else {
        Ok(vec![patch(layer, data)?])
    }
}

impl Patch<'_> {
    /// Its places that hold a tile.
    pub fn filled(&self) -> Result<impl Iterator<Item = [i64; 2]>, MapError> {
        let Extent { min, max } = self.extent;
        let width = max[0] - min[0];
        let height = max[1] - min[1];
        let expected = (width * height) as usize;
        let tiles = self.decode(expected + 1).map_err(|problem| self.content.error(problem))?;
        if tiles.len() != expected {
            let count =
                if tiles.len() > expected { "more".into() } else { tiles.len().to_string() };
            let problem = format!("expected {width} by {height} tiles, and the data has {count}");
            return Err(self.content.error(problem));
        }
        let filled = (0..).zip(tiles).filter(|(_, tile)| tile & TILE_BITS != 0);
        Ok(filled.map(move |(index, _)| [min[0] + index % width, min[1] + index / width]))
    }

    fn decode(&self, limit: usize) -> Result<Vec<u32>, String> {
        let number = |text: &str| text.parse().map_err(|_| format!("`{text:.20}` is no tile"));
        let text = self.content.content();
        match self.data.text("encoding").unwrap_or_default() {
            "" => {
                let tiles = self.content.all("tile").take(limit);
                tiles.map(|tile| tile.text("gid").map_or(Ok(0), number)).collect()
            }
            "csv" => {
                let cells = text.split([',', '\n']).map(str::trim).filter(|cell| !cell.is_empty());
                cells.take(limit).map(number).collect()
            }
            "base64" => {
                let packed = STANDARD.decode(String::from_iter(text.split_ascii_whitespace()));
                let packed = packed.map_err(|error| format!("not valid base64: {error}"))?;
                let bytes = inflate(&packed, self.data.text("compression"), 4 * limit as u64)?;
                Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
            }
            other => Err(format!("the encoding `{other:.20}` is unknown")),
        }
    }
}

fn inflate(packed: &[u8], compression: Option<&str>, limit: u64) -> Result<Vec<u8>, String> {
    let damaged = || "the compressed data is damaged or cut short".to_owned();
    let reader: Box<dyn Read> = match compression.unwrap_or_default() {
        "" => Box::new(packed),
        "zlib" => Box::new(flate2::read::ZlibDecoder::new(packed)),
        "gzip" => Box::new(flate2::read::GzDecoder::new(packed)),
        "zstd" => Box::new(zstd::Decoder::new(packed).map_err(|_| damaged())?),
        other => return Err(format!("the compression `{other:.20}` is unknown")),
    };
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes).map_err(|_| damaged())?;
    Ok(bytes)
}
