use crate::{GameTypes, SourceFile};

pub fn write(_: &GameTypes) -> Vec<SourceFile> {
    Vec::new()
}
