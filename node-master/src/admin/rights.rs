//! Which role each route needs. A change that is not listed here needs an operator.

use axum::http::Method;
use worldmesh_admin_api::{Author, StaffRole};

fn segments(path: &str) -> Vec<&str> {
    path.strip_prefix("/api/v1/").unwrap_or(path).split('/').collect()
}

/// `None` for signing in.
pub fn needed_role(method: &Method, path: &str) -> Option<StaffRole> {
    Some(match (method.as_str(), &segments(path)[..]) {
        ("POST", ["session"]) => return None,
        (_, ["session"]) => StaffRole::Viewer,
        (_, ["staff" | "actions", ..]) => StaffRole::Operator,
        ("GET" | "HEAD", _) | ("POST", ["tables", _, "query"]) => StaffRole::Viewer,
        (
            "POST",
            ["players", _, "kick" | "move" | "rename"]
            | ["reports", _, "close"]
            | ["broadcasts"]
            | ["records", _, "messages"]
            | ["mail", _, "retry"],
        )
        | ("POST" | "DELETE", ["accounts", _, "ban"] | ["players", _, "mute"])
        | ("DELETE", ["mail" | "broadcasts", _]) => StaffRole::GameMaster,
        _ => StaffRole::Operator,
    })
}

/// Every change is logged, except for the tickets of a studio's backend, which are its players' logins.
pub fn is_logged(method: &Method, path: &str, author: &Author) -> bool {
    match segments(path)[..] {
        ["session"] | ["tables", _, "query"] => false,
        ["tickets"] => author.name.is_some(),
        _ => !method.is_safe(),
    }
}
