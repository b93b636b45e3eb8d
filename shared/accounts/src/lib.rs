//! Names and passwords, as the login server and the admin API both take them.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use caseless::Caseless;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;
use worldmesh_base::id::EntityId;
use worldmesh_transport::random_bytes;

pub const MAX_NAME_CHARS: usize = 32;
/// An account's name may be an email address.
pub const MAX_ACCOUNT_NAME_CHARS: usize = 254;
const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=256;

/// An id from the upper half of the players' range, which leaves the lower half to a studio's own ids.
pub fn fresh_id() -> u64 {
    let lowest = EntityId::MAX_PLAYER.0 / 2 + 1;
    lowest + u64::from_le_bytes(random_bytes()) % lowest
}

/// Any Unicode but control characters, without the space around it.
pub fn check_name(name: &str, max_chars: usize) -> Result<String, String> {
    let name = name.trim();
    if !(1..=max_chars).contains(&name.chars().count()) {
        return Err(format!("must have from 1 to {max_chars} characters"));
    }
    // These turn the text after the name round, in a chat line or a log.
    let steers = |it| matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if name.contains(char::is_control) || name.contains(steers) {
        return Err("must have no control characters".into());
    }
    if fold(name).is_empty() {
        return Err("must have a character that shows".into());
    }
    Ok(name.into())
}

/// Unicode counts these as symbols, and they show as a space: the empty Braille cell and the null notehead.
const BLANKS: [char; 2] = ['\u{2800}', '\u{1d159}'];

/// A name without what does not show: its invisible characters, and all but one space between words.
fn as_shown(name: &str) -> String {
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let visible = String::from_iter(name.chars().filter(|&it| !invisible.contains(it)).nfkc());
    Vec::from_iter(visible.replace(BLANKS, " ").split_whitespace()).join(" ")
}

/// Two names that differ only in case, width, composition, spacing or invisible characters are the same
/// name. Stored keys depend on it.
pub fn fold(name: &str) -> String {
    as_shown(name).nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
}

/// Names that share either of these could be taken for each other, by Unicode's list of confusable
/// characters (UTS 39). The first ignores case. The second keeps it, since some letters look alike only as
/// capitals. Stored keys depend on it.
pub fn likenesses(name: &str) -> [String; 2] {
    [fold(name), as_shown(name)].map(|name| skeleton(&name).collect())
}

/// It cannot be printed, so it cannot reach a log.
#[derive(Clone, serde::Deserialize, utoipa::ToSchema)]
#[serde(from = "serde_json::Value")]
pub struct Password(String);

/// Serde would quote a value of the wrong type in its error, so any other is taken as empty.
impl From<serde_json::Value> for Password {
    fn from(value: serde_json::Value) -> Self {
        Self(value.as_str().unwrap_or_default().nfkc().collect())
    }
}

impl Password {
    pub fn check(&self) -> Result<(), String> {
        let (least, most) = PASSWORD_CHARS.into_inner();
        if PASSWORD_CHARS.contains(&self.0.chars().count()) {
            Ok(())
        } else {
            Err(format!("must be text of {least} to {most} characters"))
        }
    }

    /// Argon2id, as a PHC string. It takes 19 MiB and tens of milliseconds.
    pub fn hash(&self) -> String {
        let hash = Argon2::default().hash_password(self.0.as_bytes());
        hash.expect("the default parameters take any password").to_string()
    }

    /// It takes as long without a hash, so that its time tells nothing.
    pub fn matches(&self, hash: Option<&str>) -> bool {
        match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
            Some(hash) => Argon2::default().verify_password(self.0.as_bytes(), &hash).is_ok(),
            None => std::hint::black_box(self.hash()).is_empty(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_the_same_whatever_their_case_width_or_composition() {
        assert_eq!([" ZOË ", "zoe\u{308}", "Ｚｏë", "Zo\u{200b}ë \u{3164}"].map(fold), ["zoë"; 4]);
    }

    fn are_alike(one: &str, other: &str) -> bool {
        likenesses(one).into_iter().zip(likenesses(other)).any(|(one, other)| one == other)
    }

    #[test]
    fn names_that_only_a_machine_can_tell_apart_are_alike() {
        for (one, other) in [
            ("Νίκος", "ΝΊΚΟΣ"),
            ("Straße", "STRASSE"),
            ("Rook", "Rook\u{2800}"),
            ("Old Tim", "Old \u{a0}Tim"),
            ("Marta", "M\u{430}rt\u{430}"),
            ("Tom", "\u{422}om"),
            ("Paul", "PauI"),
        ] {
            assert!(are_alike(one, other), "{one} and {other}");
        }
    }

    #[test]
    fn honest_names_in_any_script_are_taken_and_kept_apart() {
        let names = [
            "José",
            "Jose",
            "Ian",
            "Lan",
            "Мария",
            "Μαρία",
            "Maria",
            "たかしX",
            "タカシ",
            "李明",
            "김민준",
            "محمد",
            "علی\u{200c}رضا",
            "דוד",
            "क्षमा",
            "कमला",
            "ไก่",
            "ไก",
            "Işık",
            "Nguyễn",
            "Nguyên",
        ];
        for (place, name) in names.into_iter().enumerate() {
            assert_eq!(check_name(name, MAX_NAME_CHARS).as_deref(), Ok(name));
            assert!(!names[..place].iter().any(|other| are_alike(name, other)), "{name}");
        }
    }

    #[test]
    fn a_name_is_any_text_within_its_length() {
        for name in ["<b>'; DROP--", "李", "👩\u{200d}🚀", &"🐉".repeat(32)] {
            assert_eq!(check_name(name, MAX_NAME_CHARS).as_deref(), Ok(name));
        }
        for name in
            [" ", "\u{2800}", "a\nb", "a\0", "\u{200b} \u{3164}", "\u{202e}a", &"a".repeat(33)]
        {
            assert!(check_name(name, MAX_NAME_CHARS).is_err(), "{name:?}");
        }
    }

    #[test]
    fn a_password_matches_only_its_own_hash_however_it_was_composed() {
        let [typed, retyped, other] = ["passwörd", "passwo\u{308}rd", "password"]
            .map(|text| Password::from(serde_json::json!(text)));
        let hash = typed.hash();
        assert!(hash.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"));
        assert!(
            retyped.matches(Some(&hash)) && !other.matches(Some(&hash)) && !typed.matches(None)
        );
    }
}
