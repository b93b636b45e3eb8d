//! The `worldmesh` command: the example game, handed to the engine. It uses nothing that another game
//! could not.

mod arena;
mod club;
mod club_scenario;
mod delving;
mod expedition;
mod game;
mod horse;
mod landmarks;
// This is the crate `worldmesh-lobby`, in the same way as `social` below.
#[allow(dead_code, unused_imports)]
mod lobby;
mod loot;
mod market;
mod missile;
mod monster;
mod player;
mod purse;
mod services;
// This is the crate `worldmesh-social`, by a link to its source. That crate depends on this package, which therefore
// cannot depend on it.
#[allow(dead_code, unused_imports)]
mod social;
mod steering;
mod talk;
#[cfg(test)]
mod tests;
mod tournament;
mod trade;

fn main() {
    worldmesh::run_with(
        game::Example,
        vec![
            Box::new(trade::Trade::default()),
            Box::new(club_scenario::Clubs::default()),
            Box::new(market::MarketDay::default()),
            Box::new(tournament::Tournament::default()),
            Box::new(expedition::Expedition),
        ],
    )
}
