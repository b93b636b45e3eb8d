//! C# 9, for the client in `clients/csharp`.
//!
//! Every identifier that comes from the game is in PascalCase, and no keyword of C# is. So what must be kept apart is
//! the names that the client, .NET and the generated code already use.

mod calls;
mod codec;
mod definitions;
mod naming;
mod source;
mod values;
mod views;

use crate::{GameTypes, SourceFile};
use naming::Names;

const NAMESPACE: &str = "Worldmesh.Game";
/// For what only other records than the players' use. Many of the services' types have the names of the client's own.
const RECORDS_NAMESPACE: &str = "Worldmesh.Game.Records";

pub fn write(game: &GameTypes) -> Vec<SourceFile> {
    let names = Names::of(game);
    vec![
        definitions::write(&names).into_file("Types.cs"),
        views::write(&names).into_file("Fields.cs"),
        calls::write(&names).into_file("GameClient.cs"),
        codec::write(&names).into_file("Codec.cs"),
    ]
}
