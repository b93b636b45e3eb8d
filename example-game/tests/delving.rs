//! The vault and the tower.

use super::*;
use crate::delving::{TOWER, VAULT};

fn space_of(cluster: &Cluster, bot: BotId) -> &str {
    let session = cluster.session(bot);
    &session.world().space(session.me().space).name
}

fn walk(cluster: &mut Cluster, bot: BotId, goals: &[[f64; 2]]) {
    for &[x, y] in goals {
        cluster.head_for(bot, at(x, y));
        cluster.run_until(seconds(6.0), |it| {
            it.session(bot).me().position.distance_to(at(x, y)) < 0.5
        });
    }
}

#[test]
fn a_lever_opens_the_vault_whose_stairs_lead_to_the_tower_that_all_share() {
    let mut cluster = start(fixed("game.npcs_per_player=0"));
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    order(&mut cluster, ann, Command::EnterVault);
    walk(&mut cluster, ann, &[[12.0, 11.0]]);
    assert_eq!(
        (space_of(&cluster, ann), cluster.session(ann).is_floor(at(15.0, 12.0))),
        (VAULT, Some(false))
    );
    order(&mut cluster, ann, Command::Use);
    walk(
        &mut cluster,
        ann,
        &[[18.0, 12.0], [22.0, 20.0], [29.0, 20.0], [31.0, 14.0], [41.0, 12.0]],
    );
    cluster.run_for(seconds(1.0));
    assert_eq!(space_of(&cluster, ann), TOWER);

    order(&mut cluster, bob, Command::EnterTower);
    assert_eq!(cluster.session(bob).me().space, cluster.session(ann).me().space);
    walk(&mut cluster, bob, &[[46.5, 31.0], [47.0, 14.0]]);
    order(&mut cluster, bob, Command::Use);
    assert_eq!(cluster.session(bob).me().z, 8.0);
}
