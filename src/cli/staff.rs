//! `worldmesh staff`.

use serde_json::json;
use worldmesh_admin_api::{Action, StaffMember};
use worldmesh_bots::Admin;
use worldmesh_transport::random_bytes;

use super::args::StaffCommand;
use super::say;
use super::terminal::{in_url, plain, utc};

pub fn run(admin: &Admin, command: StaffCommand) -> anyhow::Result<()> {
    match command {
        StaffCommand::List => {
            let staff: Vec<StaffMember> = admin.get("staff")?;
            say(if staff.is_empty() {
                "There is no staff yet. `staff add` adds someone."
            } else {
                "ROLE         NAME"
            });
            for StaffMember { name, role } in staff {
                say(format!("{:<13}{}", role.name(), plain(name)));
            }
        }
        // A password among the arguments could be read by other users of the machine.
        StaffCommand::Add { name, role } => {
            let password = format!("{:032x}", u128::from_le_bytes(random_bytes()));
            let added: StaffMember = admin
                .post("staff", &json!({ "name": name, "role": role, "password": password }))?;
            say(format!(
                "Added {} as {role}. Their password, which is not shown again:\n{password}",
                plain(added.name)
            ));
        }
        StaffCommand::Remove { name } => {
            let removed: StaffMember = admin.delete(&format!("staff/{}", in_url(&name)))?;
            say(format!("Removed {}.", plain(removed.name)));
        }
        StaffCommand::Log => {
            let actions: Vec<Action> = admin.get("actions")?;
            if actions.is_empty() {
                say("Nothing has been changed through the admin API yet.");
            }
            for Action { at_ms, author, method, path, request, status, .. } in
                actions.into_iter().rev()
            {
                let author = author.map_or("(the admin token)".into(), |name| format!("{name:?}"));
                let at = utc(at_ms);
                say(plain(format!(
                    "{at}  {author}  {method} {path}  {request}  answered {status}"
                )));
            }
        }
    }
    Ok(())
}
