//! Fields that scripts declare, after those that a kind or the record has in Rust.

use glam::Vec2;

use super::Vm;
use super::host::{Data, typed};
use crate::fields::{AnyFields, DecodeError, Field, FieldMap, FieldsError, Value};
use crate::game::{Abort, Behaviour, Body, Call, Game};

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
pub struct Extra {
    /// Those of the Rust type too.
    pub declared: &'static [Field],
    pub values: Vec<Untyped>,
}

impl Extra {
    /// The place among these of a field that the Rust type does not have.
    pub fn place(&self, index: usize) -> Option<usize> {
        (index + self.values.len()).checked_sub(self.declared.len())
    }
}

/// A body in a game that has scripts. Their hooks run first, and then its own.
pub struct Extended<G: Game> {
    name: &'static str,
    /// Absent for a kind that a script has declared.
    own: Option<Box<dyn Behaviour<G>>>,
    extra: Extra,
    settled: Vec<Untyped>,
}

const HAS_OWN: &str = "only a Rust type has fields before the extra ones";

impl<G: Game> Extended<G> {
    pub fn new(name: &'static str, own: Option<Box<dyn Behaviour<G>>>, extra: &Extra) -> Self {
        Self { name, own, extra: extra.clone(), settled: extra.values.clone() }
    }

    fn settle_extra(&mut self) -> u64 {
        let first = self.extra.declared.len() - self.settled.len();
        let pairs = self.extra.values.iter().zip(&mut self.settled).zip(first..);
        pairs.fold(0, |all, ((now, was), index)| all | crate::fields::copy_change(now, was, index))
    }
}

impl<G: Game> AnyFields for Extended<G> {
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

impl<G: Game> Behaviour<G> for Extended<G> {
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
        body: &mut Body<'_, G>,
        call: Call<'_>,
        vm: Option<&mut Vm>,
    ) -> Result<(u64, Vec2), Abort> {
        let vm = vm.filter(|vm| vm.has_hook(self.name, call.hook()));
        let verdict = vm.map(|vm| super::body::run(vm, self.name, self, body, call)).transpose()?;
        let has_run = verdict.is_some();
        let velocity = match (verdict.unwrap_or(Data::Nil), call, &mut self.own) {
            (Data::Nil, _, Some(own)) => {
                let (changed, velocity) = own.call(body, call, None)?;
                return Ok((changed | if has_run { self.settle_extra() } else { 0 }, velocity));
            }
            (velocity, Call::Step(_), _) => typed(velocity)
                .map_err(|_| Abort::fault("`step` must return a velocity, or nil"))?,
            _ => Vec2::ZERO,
        };
        Ok((self.settle(), velocity))
    }

    fn settle(&mut self) -> u64 {
        self.own.as_mut().map_or(0, |own| own.settle()) | self.settle_extra()
    }

    fn revert(&mut self) {
        self.own.iter_mut().for_each(|own| own.revert());
        self.extra.values.clone_from(&self.settled);
    }

    fn blank(&mut self) -> &mut dyn AnyFields {
        self
    }
}
