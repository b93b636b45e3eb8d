//! What a node allocates for its bodies, and a gateway for its connections.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use worldmesh_base::role::Role;
use worldmesh_config::SettingError;
use worldmesh_game::{Body, BodyHooks, Game, Kind, NewPlayer, Outcome, Population, Rules, Spawn};
use worldmesh_net::port::Port;
use worldmesh_net::{BrowserCertificate, Keys, Secrets, create_keys, server_config};
use worldmesh_net::{ClientLinks, LinkEvent, Origins};
use worldmesh_testkit::{Shape, Simulation};
use worldmesh_transport::client_config;

/// So many nearly fill the tables, whose spare room would otherwise count though it is never touched.
const MOTES: u16 = 14_300;

struct Drift;

impl BodyHooks<Drift> for () {
    fn spawn(&mut self, body: &mut Body<'_, Drift>) -> Outcome {
        let way = body.random().direction();
        body.set_velocity(way * 4.0);
        Ok(())
    }
}

impl Game for Drift {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(8.0).kind(Kind::of::<()>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new((), player.bounds().centre())
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        let area = space.bounds();
        space.spawner("motes", (), area.centre()).fill(MOTES, area);
    }
}

#[test]
fn a_moving_body_takes_under_a_kilobyte_and_a_steady_tick_allocates_nothing_for_it() {
    let mut cluster = Simulation::new(Drift, Shape::default().nodes(1)).unwrap();
    assert!(
        cluster.run_until(Duration::from_secs(20), |it| it.status().bodies == u64::from(MOTES))
    );
    cluster.run_for(Duration::from_secs(5));
    let allocations =
        allocation_counter::measure(|| cluster.run_for(Duration::from_secs(1))).count_total / 20;
    let node = cluster.running(Role::Node)[0];
    let bytes =
        -allocation_counter::measure(|| cluster.kill(node)).bytes_current / i64::from(MOTES);
    println!(
        "{bytes} bytes for each body; {allocations} allocations in a tick of the whole cluster"
    );
    assert!((100..=1000).contains(&bytes) && allocations < u64::from(MOTES) / 100);
}

#[tokio::test]
async fn an_idle_connection_takes_under_32_kilobytes_of_a_gateway_s_port() {
    let home = tempfile::tempdir().unwrap();
    let dir = home.path().join("keys");
    create_keys(&dir).unwrap();
    let keys = Keys::load(&dir).unwrap();
    let secrets = Secrets::load(&dir).unwrap();
    let certificates =
        BrowserCertificate::watch(&<_>::default(), &secrets.tickets.pass_key()).unwrap();
    let config = server_config(&keys, certificates, false).unwrap();
    let bytes_with = |links| {
        let [mut server, mut clients] =
            [(); 2].map(|()| Port::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap());
        server.listen(config.clone(), Origins::new(&[]), [0; 32]);
        let trust = client_config(&keys.authority_pem).unwrap();
        for _ in 0..links {
            let link = clients
                .dial(
                    trust.clone(),
                    (server.address(), worldmesh_transport::SERVER_NAME),
                    Instant::now(),
                )
                .unwrap();
            clients.write(link, vec![7; 300].into());
            greet(&mut server, &mut clients);
        }
        -allocation_counter::measure(|| drop(server)).bytes_current
    };
    let bytes = (bytes_with(120) - bytes_with(20)) / 100;
    println!("{bytes} bytes for each connection");
    assert!((2000..=32_000).contains(&bytes));
}

/// Runs until the server has answered a client's first message, on its stream and with a full datagram.
fn greet(server: &mut Port, clients: &mut Port) {
    loop {
        let now = Instant::now();
        for incoming in server.read(now) {
            server.accept(incoming, now);
        }
        for (link, heard) in server.turn(now) {
            if let LinkEvent::Stream(_) = heard {
                server.write(link, vec![7; 1000].into());
                server.send_datagram(link, vec![7; 1000].into());
            }
        }
        drop(clients.read(now));
        for (_, heard) in clients.turn(now) {
            match heard {
                LinkEvent::Datagram(_) => return,
                LinkEvent::Closed(why) => panic!("{why:?}"),
                LinkEvent::Opened | LinkEvent::Stream(_) => {}
            }
        }
    }
}
