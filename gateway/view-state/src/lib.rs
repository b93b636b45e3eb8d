//! What a gateway keeps of the bodies in its clients' views: how each is encoded, and what each client has been sent.
//!
//! It is laid out for a crowd that fits no cache. The gateway decides who sees what, and what is sent next.

pub mod believed_positions;
pub mod encoded;
pub mod known;
pub mod movers;
pub mod prefetch_list;
pub mod sent_log;
pub mod spots;
