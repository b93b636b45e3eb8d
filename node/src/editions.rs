//! What becomes of a body that meets another edition, or another build.

use worldmesh_game::world::World;
use worldmesh_game::{FittedSave, KindRules, Setup};
use worldmesh_map::{Spot, SpotInternals};
use worldmesh_protocol::fields::FieldsError;

use crate::local_body::LocalBody;

impl LocalBody {
    /// Takes those fields. What this process does not declare is kept aside, and travels on with the body.
    pub fn load(&mut self, setup: &Setup, mut content: FittedSave) -> Result<(), FieldsError> {
        if content.stamp != setup.stamp {
            content = content.refit(setup.make(self.state.kind).blank(), setup.stamp)?;
        }
        if content.leftovers != self.rare.leftovers {
            self.rare.leftovers = content.leftovers;
        }
        self.behaviour.load(&content.fields)
    }

    pub fn switch_edition(&mut self, before: &Setup, next: &Setup) -> Result<(), FieldsError> {
        let kind = self.state.kind;
        let [old, new] = [before, next].map(|setup| setup.world.kind(kind));
        let is_alike = next.makes_like(before, kind);
        if !is_alike {
            let content = self.peek(before)?.content;
            self.behaviour = next.make(kind);
            self.load(next, content)?;
        }
        let outline = |kind: &KindRules| (kind.own_fields, kind.is_marker);
        self.has_new_ground |= next.world.has_other_ground(&before.world, self.state.pose.space);
        if !is_alike || outline(old) != outline(new) || self.has_new_ground {
            (self.unpublished, self.untold) = (u64::MAX, u64::MAX);
            // So that it has its next tick even if it sleeps.
            self.is_newcomer = true;
        }
        self.changed_since_look = true;
        Ok(())
    }

    /// A body that a new map has left in a wall goes to the nearest floor. Any path is found again.
    pub fn find_floor(&mut self, world: &World) {
        self.has_new_ground = false;
        self.state.route = None;
        let pose = self.state.pose;
        if !world.is_on_floor(&pose) {
            let spot = Spot::from(pose.point).seen_from(pose.z);
            self.state.pose.teleport(world.nearest_footing(pose.space, spot, pose.z));
            self.has_teleported = true;
        }
    }
}
