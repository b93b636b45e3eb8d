//! All that is encoded and decoded.

mod damage;
mod protocol;
mod samples;
