//! Fields that scripts declare, after those that a kind or the record has in Rust.

use glam::Vec2;
use worldmesh_protocol::fields::{AnyFields, DecodeError, Field, FieldMap, FieldsError, Value};

use crate::{Abort, Behaviour, BodyCall, BodyContext, Interpreter};

/// Any MessagePack value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untyped(pub Vec<u8>);

impl Value for Untyped {
    fn encode_to(&self, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend_from_slice(&self.0);
        Ok(())
    }

    fn decode_from(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        bytes.clone_into(&mut self.0);
        Ok(())
    }
}

#[derive(Debug, Default, Clone)]
pub struct ScriptFields {
    /// Those of the Rust type too.
    pub declared: &'static [Field],
    pub values: Vec<Untyped>,
}

impl ScriptFields {
    /// The place among these of a field that the Rust type does not have.
    pub fn place(&self, index: usize) -> Option<usize> {
        (index + self.values.len()).checked_sub(self.declared.len())
    }
}

/// The fields that scripts add to each kind and to the record.
#[derive(Debug, Default, Clone)]
pub struct ExtraFields {
    /// By kind. It is empty in a game without scripts.
    pub kinds: Vec<ScriptFields>,
    pub record: ScriptFields,
}

/// A body in a game that has scripts. Their hooks run first, and then its own.
pub struct Extended {
    name: &'static str,
    /// Absent for a kind that a script has declared.
    own: Option<Box<dyn Behaviour>>,
    extra: ScriptFields,
    settled: Vec<Untyped>,
}

const HAS_OWN: &str = "only a Rust type has fields before the extra ones";

impl Extended {
    pub fn new(name: &'static str, own: Option<Box<dyn Behaviour>>, extra: &ScriptFields) -> Self {
        Self { name, own, extra: extra.clone(), settled: extra.values.clone() }
    }

    fn settle_extra(&mut self) -> u64 {
        let first = self.extra.declared.len() - self.settled.len();
        let pairs = self.extra.values.iter().zip(&mut self.settled).zip(first..);
        pairs.fold(0, |all, ((now, was), index)| {
            all | worldmesh_protocol::fields::copy_change(now, was, index)
        })
    }
}

impl AnyFields for Extended {
    fn declared(&self) -> &'static [Field] {
        self.extra.declared
    }

    fn get(&self, index: usize) -> &dyn Value {
        match self.extra.place(index) {
            Some(place) => &self.extra.values[place],
            None => self.own.as_ref().expect(HAS_OWN).fields().get(index),
        }
    }

    fn get_mut(&mut self, index: usize) -> &mut dyn Value {
        match self.extra.place(index) {
            Some(place) => &mut self.extra.values[place],
            None => self.own.as_mut().expect(HAS_OWN).blank().get_mut(index),
        }
    }
}

impl Behaviour for Extended {
    fn name(&self) -> &'static str {
        self.name
    }

    fn fields(&self) -> &dyn AnyFields {
        self
    }

    fn load(&mut self, fields: &FieldMap) -> Result<(), FieldsError> {
        fields.decode_into(self)?;
        self.settle();
        Ok(())
    }

    fn call(
        &mut self,
        mut turn: BodyContext<'_>,
        call: BodyCall<'_>,
        scripts: Option<&mut dyn Interpreter>,
    ) -> Result<(u64, Vec2), Abort> {
        let mut has_run = false;
        if let Some(scripts) = scripts.filter(|scripts| scripts.has_hook(self.name, call.hook())) {
            if let Some(velocity) = scripts.call_body(self.name, self, turn.reborrow(), call)? {
                return Ok((self.settle(), velocity));
            }
            has_run = true;
        }
        let (own_changes, velocity) = match &mut self.own {
            Some(own) => own.call(turn, call, None)?,
            None => (0, Vec2::ZERO),
        };
        let extra_changes = if has_run { self.settle_extra() } else { 0 };
        Ok((own_changes | extra_changes, velocity))
    }

    fn settle(&mut self) -> u64 {
        self.own.as_mut().map_or(0, |own| own.settle()) | self.settle_extra()
    }

    fn revert(&mut self) {
        if let Some(own) = &mut self.own {
            own.revert();
        }
        self.extra.values.clone_from(&self.settled);
    }

    fn blank(&mut self) -> &mut dyn AnyFields {
        self
    }
}
