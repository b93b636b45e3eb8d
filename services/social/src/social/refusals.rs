//! The codes with which the services refuse, and the checks that several share.

use worldmesh::{Abort, Outcome};

/// The request could never succeed as it is written.
pub fn invalid(why: impl Into<String>) -> Abort {
    Abort::with_code("invalid", why)
}

/// What the request names is not there, or is there no longer.
pub fn not_found(why: impl Into<String>) -> Abort {
    Abort::with_code("not_found", why)
}

/// The player lacks the right.
pub fn forbidden(why: impl Into<String>) -> Abort {
    Abort::with_code("forbidden", why)
}

/// Something else must change first.
pub fn conflict(why: impl Into<String>) -> Abort {
    Abort::with_code("conflict", why)
}

/// There would be more than `most` of `what`.
pub fn limit(most: u64, what: &str) -> Abort {
    Abort::with_code("too_many", format!("the limit is {most} {what}"))
}

/// Fails unless there is room for one more than `count`.
pub fn check_room(count: u64, most: u64, what: &str) -> Outcome {
    if count < most { Ok(()) } else { Err(limit(most, what)) }
}

/// Any text that has no control character but line breaks and tabs.
pub fn check_text(text: &str, max_bytes: usize, what: &str) -> Outcome {
    if text.len() > max_bytes {
        Err(invalid(format!("{what} takes at most {max_bytes} bytes")))
    } else if text.contains(|it: char| it.is_control() && !matches!(it, '\n' | '\r' | '\t')) {
        Err(invalid(format!("{what} must have no control characters")))
    } else {
        Ok(())
    }
}
