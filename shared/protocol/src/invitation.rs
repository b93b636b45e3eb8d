//! What a login server gives a client, for it to enter at a gateway.

/// All that a client needs to enter: the answer of a login server, or to `POST /api/v1/tickets`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Invitation {
    /// The signed ticket. It lets one connection in. Treat it as a password until then.
    pub ticket: String,
    /// Where to connect, each as `HOST:PORT`, with the least loaded gateway first.
    pub gateways: Vec<String>,
    /// The certificate authority that the gateways' QUIC certificates lead to, as PEM.
    pub authority: String,
    /// For a browser: the SHA-256 hashes of the certificates to trust, in hexadecimal. It is empty if the
    /// gateways have a real certificate.
    #[serde(default)]
    pub pins: Vec<String>,
    /// For a browser: `ws` or `wss`. Without it, a gateway that has a real certificate speaks `wss`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub websocket_scheme: Option<String>,
}

impl Invitation {
    /// An invitation from its parts.
    pub fn new(ticket: String, gateways: Vec<String>, authority: String) -> Self {
        Self { ticket, gateways, authority, pins: Vec::new(), websocket_scheme: None }
    }
}

/// It leaves out the ticket.
impl std::fmt::Debug for Invitation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Invitation").field("gateways", &self.gateways).finish_non_exhaustive()
    }
}
