//! What a gateway and the owner of a record tell each other about the record's relay.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{ClientId, EntityId};
use worldmesh_protocol::relay::{Contribution, EncodedFrame};

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum ToRelay {
    /// The gateway wants each new frame.
    Subscribe,
    Unsubscribe,
    Send {
        client: ClientId,
        player: EntityId,
        contribution: Contribution,
    },
    /// The client is behind, and needs some frames from the store.
    Read {
        client: ClientId,
        first: u32,
    },
}

/// No frame is told before the store has it.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum RelayNews {
    /// The newest. A new subscriber is sent none, with the number that the next will have.
    Frames {
        first: u32,
        frames: Vec<EncodedFrame>,
    },
    /// Answers a `Read`.
    Stored {
        client: ClientId,
        first: u32,
        frames: Vec<EncodedFrame>,
    },
    /// With the number of its frames.
    Ended(u32),
    Expired,
}
