//! The process that is measured. It prints its address, and when its input ends, how many each client has seen.

use std::net::{Ipv4Addr, UdpSocket};
use std::time::Instant;

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::backend::connected_client::NetworkId;
use bevy_replicon_renet::RenetServer;
use bevy_replicon_renet::netcode::{NetcodeServerTransport, ServerAuthentication, ServerConfig};

use crate::views::{self, InView};
use crate::{PLAYERS, PRIVATE_KEY, Pose, Steer, TICK, WORLD_SIDE};

/// As many steps to a unit as Worldmesh has.
const STEPS_PER_UNIT: f32 = 16.0;

/// On a client's entity, which is also its body.
#[derive(Component)]
pub struct Body {
    pub position: Vec2,
    heading: u8,
}

pub fn run() -> Result {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    // As Worldmesh does. The default would lose inputs between two ticks.
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    let address = socket.local_addr()?;
    let config = ServerConfig {
        current_time: crate::wall_clock(),
        max_clients: PLAYERS,
        protocol_id: 0,
        public_addresses: vec![address],
        authentication: ServerAuthentication::Secure { private_key: PRIVATE_KEY },
    };
    let mut app = crate::shared_app();
    app.insert_resource(RenetServer::new(crate::connection_config(&app)))
        .insert_resource(NetcodeServerTransport::new(config, socket)?)
        .init_resource::<views::RangeBit>()
        .add_systems(
            Update,
            (give_bodies, views::hide_newcomers, steer, walk, views::update).chain(),
        );
    println!("{address}");

    let parent = std::thread::spawn(|| std::io::stdin().lines().count());
    let mut next_tick = Instant::now();
    while !parent.is_finished() {
        next_tick += TICK;
        std::thread::sleep(next_tick.saturating_duration_since(Instant::now()));
        app.update();
    }
    let world = app.world_mut();
    let seen: usize = world.query::<&InView>().iter(world).map(|in_view| in_view.0.len()).sum();
    println!("{:.1}", seen as f32 / PLAYERS as f32);
    Ok(())
}

fn give_bodies(mut commands: Commands, newcomers: Query<(Entity, &NetworkId), Without<Body>>) {
    for (client, id) in &newcomers {
        let body = Body { position: crate::home_of(id.get()), heading: 0 };
        commands.entity(client).insert((pose_of(&body), body, InView::default(), Replicated));
    }
}

fn steer(mut inputs: MessageReader<FromClient<Steer>>, mut bodies: Query<&mut Body>) {
    for input in inputs.read() {
        if let Some(mut body) =
            input.client_id.entity().and_then(|client| bodies.get_mut(client).ok())
        {
            body.heading = input.message.0;
        }
    }
}

fn walk(mut bodies: Query<(&mut Body, &mut Pose)>) {
    for (mut body, mut pose) in &mut bodies {
        body.position = (body.position + crate::stride_of(body.heading))
            .clamp(Vec2::ZERO, Vec2::splat(WORLD_SIDE));
        *pose = pose_of(&body);
    }
}

fn pose_of(Body { position, heading }: &Body) -> Pose {
    let steps = *position * STEPS_PER_UNIT;
    Pose { x: steps.x as u16, y: steps.y as u16, facing: *heading }
}
