//! Why a gateway ends a connection. The number is the QUIC application error code.

macro_rules! close_reasons {
    ($($code:literal $name:ident $text:literal,)*) => {
        /// Why the gateway closed a connection.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[non_exhaustive]
        pub enum CloseReason {
            $(#[doc = $text] #[error($text)] $name,)*
        }

        impl CloseReason {
            /// The number on the wire.
            pub fn code(self) -> u32 {
                match self {
                    $(Self::$name => $code,)*
                }
            }

            /// The reason with that number, if this release knows it.
            pub fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

close_reasons! {
    1 Malformed "the client sent a malformed message",
    2 Oversized "the client sent an oversized message",
    3 TooFrequent "the client sent too many messages",
    4 WrongVersion "the game and the server are of different versions",
    5 BadTicket "the ticket was refused",
    6 Forbidden "the ticket does not allow that",
    7 TooSlow "the client did not keep up",
    8 Replaced "the player has logged in elsewhere",
    9 Full "the gateway is full",
    10 Stopping "the server is stopping",
    11 Unavailable "the server cannot hold the player now",
    12 Despawned "the game has removed the player",
    13 Denied "the game has refused the login",
    14 Incompatible "the player's save does not fit this version of the game",
    15 Lapsed "the login has ended, and cannot be resumed",
    16 Failed "the gateway has failed, and the login can be resumed at another",
    17 Kicked "an operator has removed the player",
    18 Banned "the account is banned",
}

/// A client closes with this to log out. After any other end, its body waits for it to resume.
pub const LOGOUT_CODE: u32 = 0;
