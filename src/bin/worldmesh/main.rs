//! The `worldmesh` command: the example game, handed to [`worldmesh::run`]. It uses nothing that
//! another game could not.

mod game;
mod npc;
mod player;
#[cfg(test)]
mod tests;

fn main() {
    worldmesh::run(game::Example)
}
