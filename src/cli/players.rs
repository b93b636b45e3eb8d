//! `worldmesh player`.

use anyhow::{Context, bail};
use serde_json::{Value, json};
use worldmesh_accounts::fold;
use worldmesh_admin_api::{
    Account, Entity, Kicked, Muted, Named, Player, PlayerSummary, Position, ShownBan, Space,
    Transaction,
};
use worldmesh_bots::{Admin, AdminError};

use super::args::PlayerCommand;
use super::say;
use super::terminal::{in_url, plain, utc};

const MAX_FOUND: usize = 50;
const SHOWN_CHANGES: usize = 10;
const MAX_VALUE_CHARS: usize = 100;

pub fn run(admin: &Admin, command: PlayerCommand) -> anyhow::Result<()> {
    match command {
        PlayerCommand::Find { part } => {
            let found = search(admin, &part)?;
            say(match found.len() {
                0 => format!("No player's name has `{}` in it.", plain(&part)),
                MAX_FOUND => format!("{}\nThere may be more: give a longer part.", listed(&found)),
                _ => listed(&found),
            });
        }
        PlayerCommand::Show { player } => show(admin, &find(admin, &player)?)?,
        PlayerCommand::Kick { player, reason } => {
            let player = find(admin, &player)?;
            let kicked: Kicked =
                admin.post(&route(&player, "kick"), &json!({ "reason": reason }))?;
            let who = title(&player);
            say(match kicked.was_in_world {
                Some(true) => format!("Kicked {who}."),
                Some(false) => format!("{who} was not in the world. Any ticket of theirs is void."),
                None => bail!("the object server of {who} has not answered: try again"),
            });
        }
        PlayerCommand::Ban { player, reason, hours } => {
            let ban = json!({ "reason": reason, "seconds": hours.map(|hours| hours * 3600) });
            let account: Account = admin.post(&ban_route(&find(admin, &player)?)?, &ban)?;
            say(format!("The account {} is {}.", plain(&account.name), standing(&account)));
        }
        PlayerCommand::Unban { player } => {
            let account: Account = admin.delete(&ban_route(&find(admin, &player)?)?)?;
            say(format!("The account {} is {}.", plain(&account.name), standing(&account)));
        }
        PlayerCommand::Mute { player, reason, hours } => {
            let player = find(admin, &player)?;
            let mute = json!({ "reason": reason, "seconds": hours.map(|hours| hours * 3600) });
            let Muted { mute, .. } = admin.post(&route(&player, "mute"), &mute)?;
            say(format!("{} is {}.", title(&player), sanction("muted", mute.as_ref())));
        }
        PlayerCommand::Unmute { player } => {
            let player = find(admin, &player)?;
            let Muted { mute, .. } = admin.delete(&route(&player, "mute"))?;
            say(format!("{} is {}.", title(&player), sanction("muted", mute.as_ref())));
        }
        PlayerCommand::Rename { player, name } => {
            let player = find(admin, &player)?;
            let renamed: PlayerSummary =
                admin.post(&route(&player, "rename"), &json!({ "name": name }))?;
            say(format!("{} is now {}.", title(&player), plain(renamed.name)));
        }
        PlayerCommand::Unstick { player } => {
            let player = find(admin, &player)?;
            let _: Value = admin.post(&route(&player, "move"), &json!({}))?;
            say(format!("Moved {} to where new players start.", title(&player)));
        }
    }
    Ok(())
}

fn route(player: &Player, action: &str) -> String {
    format!("players/{}/{action}", player.id)
}

fn search(admin: &Admin, part: &str) -> Result<Vec<PlayerSummary>, AdminError> {
    admin.get(&format!("players?limit={MAX_FOUND}&name={}", in_url(part)))
}

fn listed(players: &[PlayerSummary]) -> String {
    let lines =
        players.iter().map(|player| format!("\n{:>16}  {}", player.id.0, plain(&player.name)));
    format!("{:>16}  NAME{}", "ID", String::from_iter(lines))
}

/// It never guesses. An id outranks a name of digits, so that no player can stand in for another.
fn find(admin: &Admin, name_or_id: &str) -> anyhow::Result<Player> {
    if let Ok(id) = name_or_id.parse::<u64>() {
        match admin.get(&format!("players/{id}")) {
            Err(AdminError::Refused { status: 404, .. }) => {}
            player => return Ok(player?),
        }
    }
    let (named, like): (Vec<_>, Vec<_>) = search(admin, name_or_id)?
        .into_iter()
        .partition(|player| fold(&player.name) == fold(name_or_id));
    let name = plain(name_or_id);
    match (&named[..], &like[..]) {
        ([only], _) => Ok(admin.get(&format!("players/{}", only.id))?),
        ([], []) => bail!("no player has the name or the id `{name}`"),
        ([], like) => {
            bail!("no player is named `{name}`. These have it in their names:\n{}", listed(like))
        }
        (several, _) => {
            bail!("several players are named `{name}`, so give an id:\n{}", listed(several))
        }
    }
}

fn title(player: &Player) -> String {
    match &player.name {
        Some(name) => format!("{} (player {})", plain(name), player.id),
        None => format!("player {}", player.id),
    }
}

fn ban_route(player: &Player) -> anyhow::Result<String> {
    let account = player.account.as_ref().with_context(|| {
        format!(
            "{} has no account here: ban them where they get their tickets, and kick them",
            title(player)
        )
    })?;
    Ok(format!("accounts/{}/ban", account.id))
}

fn standing(account: &Account) -> String {
    sanction("banned", account.ban.as_ref())
}

fn sanction(word: &str, shown: Option<&ShownBan>) -> String {
    let Some(ShownBan { reason, until }) = shown else { return format!("not {word}") };
    let end = until.map_or("for good".into(), |until| format!("until {}", utc(until * 1000)));
    if reason.is_empty() {
        format!("{word} {end}")
    } else {
        format!("{word} {end} ({})", plain(reason))
    }
}

fn short(value: &Value) -> String {
    let text = plain(value);
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn whereabouts(admin: &Admin, player: &Player) -> anyhow::Result<String> {
    let Some(Entity { summary, position: Some(Position { space, x, y, .. }), .. }) = &player.body
    else {
        return Ok(player
            .body_error
            .as_ref()
            .map_or("nowhere yet".into(), |why| format!("unknown: {}", plain(why))));
    };
    let spaces: Vec<Space> = admin.get("spaces")?;
    let space =
        spaces.into_iter().find(|it| it.id == *space).map_or("a closed space".into(), |it| it.name);
    Ok(match summary.node {
        Some(node) => format!("in {space} at {x:.0}, {y:.0}, on node {node}"),
        None => format!("away, and last in {space} at {x:.0}, {y:.0}"),
    })
}

fn show(admin: &Admin, player: &Player) -> anyhow::Result<()> {
    say(title(player));
    say(format!("  Where       {}", whereabouts(admin, player)?));
    if player.mute.is_some() {
        say(format!("  Chat        {}", sanction("muted", player.mute.as_ref())));
    }
    if !player.former_names.is_empty() {
        say(format!("  Formerly    {}", plain(player.former_names.join(", "))));
    }
    if let Some(account) = &player.account {
        say(format!(
            "  Account     {} (account {}), {}",
            plain(&account.name),
            account.id,
            standing(account)
        ));
        let names =
            Vec::from_iter(account.characters.iter().map(|character| plain(&character.name)));
        say(format!("  Characters  {}", names.join(", ")));
    }
    if let Some(Value::Object(fields)) = player.record.as_ref().map(|record| &record.fields) {
        say("\nDurable fields");
        for (name, value) in fields {
            say(format!("  {}: {}", plain(name), plain(value)));
        }
    }
    let id = player.id.to_string();
    let history: Vec<Transaction> =
        admin.get(&format!("entities/{id}/history?limit={SHOWN_CHANGES}"))?;
    if !history.is_empty() {
        say("\nLatest changes");
    }
    for entry in &history {
        show_change(admin, &id, entry)?;
    }
    Ok(())
}

/// With its name, if it has one.
fn party_title(admin: &Admin, id: &str) -> Result<String, AdminError> {
    let named = admin.get::<Vec<Named>>(&format!("names?ids={id}"))?.pop();
    Ok(match named {
        None => id.into(),
        Some(Named { kind, name, .. }) if name.is_empty() => format!("{kind} {id}"),
        Some(Named { kind, name, .. }) => format!("{} ({kind} {id})", plain(name)),
    })
}

fn show_change(admin: &Admin, player: &str, entry: &Transaction) -> Result<(), AdminError> {
    let when = entry.committed_ms.map_or_else(|| format!("tick {}", entry.tick.0), utc);
    let others = entry.parties.iter().filter(|party| party.id != player);
    let others: Vec<_> =
        others.map(|party| party_title(admin, &party.id)).collect::<Result<_, _>>()?;
    let with =
        if others.is_empty() { String::new() } else { format!(", with {}", others.join(", ")) };
    say(format!("  {when}  {}{with}", entry.hook));
    for party in entry.parties.iter().filter(|party| party.id == player) {
        for (name, after) in party.after.as_object().into_iter().flatten() {
            say(format!("      {}: {}", plain(name), difference(party.before.get(name), after)));
        }
    }
    Ok(())
}

/// Of a list, only what has come and what has gone.
fn difference(before: Option<&Value>, after: &Value) -> String {
    match (before, after) {
        (Some(Value::Array(before)), Value::Array(after)) => {
            let mut gone = Vec::from_iter(before);
            let mut parts = Vec::new();
            for item in after {
                match gone.iter().position(|&old| old == item) {
                    Some(place) => _ = gone.remove(place),
                    None => parts.push(format!("+ {}", short(item))),
                }
            }
            parts.extend(gone.into_iter().map(|item| format!("− {}", short(item))));
            if parts.is_empty() { "in another order".into() } else { parts.join("  ") }
        }
        (Some(before), after) => format!("{} → {}", short(before), short(after)),
        (None, after) => short(after),
    }
}
