//! The flags of the commands for players and for staff.

use clap::Subcommand;

#[derive(Subcommand)]
pub enum PlayerCommand {
    /// List the players whose names have this part, in any letter case
    Find {
        /// Any part of a name
        part: String,
    },
    /// Show a player's account, place, fields and latest changes
    Show {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
    },
    /// End a player's login. They can come back at once
    Kick {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
        /// What the player is told
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Ban a player's account, with all its characters
    Ban {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
        /// What the player is told
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
        /// How long it lasts [default: for good]
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        hours: Option<u32>,
    },
    /// Lift the ban on a player's account
    Unban {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
    },
    /// Keep a player out of the chat, with all the characters of their account
    Mute {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
        /// What the player is told
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
        /// How long it lasts [default: for good]
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        hours: Option<u32>,
    },
    /// Lift a player's mute
    Unmute {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
    },
    /// Give a character another name
    Rename {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
        /// The new name
        name: String,
    },
    /// Move a player who is stuck to where the game starts new players
    Unstick {
        /// A whole name, or an id
        #[arg(value_name = "NAME-OR-ID")]
        player: String,
    },
}

#[derive(Subcommand)]
pub enum StaffCommand {
    /// Show every member
    List,
    /// Add a member, and print their password
    Add {
        /// The name that they sign in with, and that the log shows
        name: String,
        /// What they may do
        #[arg(long, value_parser = ["viewer", "game_master", "operator"])]
        role: String,
    },
    /// Remove a member, who is signed out at once
    Remove {
        /// Their name
        name: String,
    },
    /// Show the latest changes that were made through the admin API
    Log,
}
