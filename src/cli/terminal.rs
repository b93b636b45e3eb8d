//! What others have written, on its way to a terminal or into a URL.

use std::fmt::Display;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// With an escape for each character that would steer the terminal, or turn the rest of the line round.
pub fn plain(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn in_url(text: &str) -> impl Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

/// `millis` are since 1970.
pub fn utc(millis: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(millis.cast_signed());
    time.map_or_else(|_| "never".into(), |time| time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
}
