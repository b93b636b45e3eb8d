//! Bots, checkers and the virtual clock for Worldmesh
