//! A client that steers and acknowledges as the library's own would, and counts snapshots without applying them.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use bevy::prelude::*;
use bevy_replicon_renet::netcode::{ClientAuthentication, ConnectToken, NetcodeClientTransport};
use bevy_replicon_renet::renet::{ConnectionConfig, RenetClient};

use crate::{PRIVATE_KEY, SPEED, TICK, WORLD_SIDE};

/// The library's own channels, and then that of the one message.
const UPDATES: u8 = 0;
const MUTATIONS: u8 = 1;
const MUTATION_ACKS: u8 = 0;
const STEER: u8 = 1;

const WANDER_RANGE: f32 = 60.0;

pub struct Walker {
    client: RenetClient,
    transport: NetcodeClientTransport,
    home: Vec2,
    /// It reckons its own position, since it reads no state.
    position: Vec2,
    goal: Vec2,
}

impl Walker {
    pub fn connect(id: u64, server: SocketAddr, config: ConnectionConfig) -> Result<Self> {
        let now = crate::wall_clock();
        let connect_token =
            ConnectToken::generate(now, 0, 300, id, 15, vec![server], None, &PRIVATE_KEY)?;
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        let transport = NetcodeClientTransport::new(
            now,
            ClientAuthentication::Secure { connect_token },
            socket,
        )?;
        let home = crate::home_of(id);
        Ok(Self { client: RenetClient::new(config), transport, home, position: home, goal: home })
    }

    pub fn is_connected(&self) -> bool {
        self.client.is_connected()
    }

    /// Returns the snapshots and the bytes that have come since the last tick.
    pub fn tick(&mut self) -> Result<(usize, usize)> {
        self.client.update(TICK);
        self.transport.0.update(TICK, &mut self.client)?;
        if !self.is_connected() {
            return Ok((0, 0));
        }
        let mut bytes = 0;
        while let Some(message) = self.client.receive_message(UPDATES) {
            bytes += message.len();
        }
        let mut acks = Vec::new();
        while let Some(message) = self.client.receive_message(MUTATIONS) {
            bytes += message.len();
            // After a byte of flags, a message has the two bytes that acknowledge it.
            acks.extend_from_slice(&message[1..3]);
        }
        let snapshots = acks.len() / 2;
        if snapshots > 0 {
            self.client.send_message(MUTATION_ACKS, acks);
        }
        let heading = self.walk();
        self.client.send_message(STEER, vec![heading]);
        self.transport.0.send_packets(&mut self.client)?;
        Ok((snapshots, bytes))
    }

    fn walk(&mut self) -> u8 {
        while self.position.distance(self.goal) < SPEED * TICK.as_secs_f32() {
            let way =
                Vec2::from_angle(fastrand::f32() * std::f32::consts::TAU) * fastrand::f32().sqrt();
            self.goal = (self.home + way * WANDER_RANGE).clamp(Vec2::ZERO, Vec2::splat(WORLD_SIDE));
        }
        let turns = (self.goal - self.position).to_angle() / std::f32::consts::TAU;
        let heading = (turns * 256.0).round() as i32 as u8;
        self.position += crate::stride_of(heading);
        heading
    }
}
