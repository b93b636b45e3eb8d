//! Who may see a body, whatever the distance.

/// Each is a set of bits, to which the game gives their meaning.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
#[repr(C)]
pub struct Masks {
    /// Unless this is empty, only members of these teams see the body.
    pub only_for: u32,
    /// A viewer must detect all of these, or share a team with the body.
    pub stealth: u32,
    pub teams: u32,
    pub detection: u32,
}

impl Masks {
    #[inline]
    pub fn is_concealed(&self) -> bool {
        self.only_for | self.stealth != 0
    }

    #[inline]
    pub fn sees(&self, other: &Self) -> bool {
        !other.is_concealed()
            || (other.only_for == 0 || other.only_for & self.teams != 0)
                && (other.stealth & !self.detection == 0 || other.teams & self.teams != 0)
    }
}
