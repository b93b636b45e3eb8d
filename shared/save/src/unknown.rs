//! Members that a save has inside a field, and that this build's type lacks. They are saved again, so a
//! build that is rolled back for a day costs no item its enchantment.
//!
//! Such a field is remembered twice: as the build knows it, and in full. When it is saved, each struct in
//! the new value is traced to the one that it came from, and gets that one's unknown members.

use std::collections::VecDeque;

use rmpv::Value;
use worldmesh_base::table::{Set, Table};

/// A record among those that are saved together, and the name of one of its fields.
type FieldKey = (usize, String);
type Members = [(Value, Value)];

/// One field that has unknown members.
pub struct UnknownField {
    pub known: Value,
    pub full: Value,
}

pub fn decode(mut bytes: &[u8]) -> Value {
    rmpv::decode::read_value(&mut bytes).unwrap_or(Value::Nil)
}

pub fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).expect("a vector takes every write");
    bytes
}

fn by_key(members: &Members) -> Table<Vec<u8>, &Value> {
    members.iter().map(|(key, value)| (encode(key), value)).collect()
}

impl UnknownField {
    /// `known` is what the build has made of `saved`. `None` if it has lost nothing.
    ///
    /// A member under a serde alias looks unknown, and cannot be saved beside its new name. So only those are
    /// kept with which the value still `reads`.
    pub fn of(known: &[u8], saved: &[u8], mut reads: impl FnMut(&[u8]) -> bool) -> Option<Self> {
        let known = (known != saved).then(|| decode(known))?;
        let saved = decode(saved);
        let mut names = Set::default();
        let mut full = widen(&known, &saved, &mut |name| {
            names.insert(encode(name));
            true
        });
        if full != known && !reads(&encode(&full)) {
            let with = |names: &Set<Vec<u8>>| {
                widen(&known, &saved, &mut |name| names.contains(&encode(name)))
            };
            names.retain(|name| reads(&encode(&with(&Set::from_iter([name.clone()])))));
            full = with(&names);
        }
        (full != known).then_some(Self { known, full })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&Value::Array(vec![self.known.clone(), self.full.clone()]))
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let [known, full] = Vec::<Value>::try_from(decode(bytes)).ok()?.try_into().ok()?;
        Some(Self { known, full })
    }
}

/// `known`, in its own order, with those members that only `saved` has and whose names it `keeps`.
fn widen(known: &Value, saved: &Value, keeps: &mut dyn FnMut(&Value) -> bool) -> Value {
    match (known, saved) {
        (Value::Map(known), Value::Map(saved)) => {
            let own = by_key(known);
            let theirs = by_key(saved);
            let member = |(key, value): &(Value, Value)| {
                (key.clone(), widen(value, theirs.get(&encode(key)).unwrap_or(&value), keeps))
            };
            let mut members = Vec::from_iter(known.iter().map(member));
            members.extend(
                saved
                    .iter()
                    .filter(|(key, _)| !own.contains_key(&encode(key)) && keeps(key))
                    .cloned(),
            );
            Value::Map(members)
        }
        (Value::Array(known), Value::Array(saved)) => {
            // A set may have been read into another order.
            let mut saved = VecDeque::from_iter(saved);
            let item = |known| {
                let place = saved.iter().position(|saved| agrees(known, saved)).unwrap_or(0);
                widen(known, saved.remove(place).unwrap_or(known), keeps)
            };
            Value::Array(known.iter().map(item).collect())
        }
        _ => known.clone(),
    }
}

/// Whether no plain member that both have differs.
fn agrees(known: &Value, saved: &Value) -> bool {
    let (Value::Map(known), Value::Map(saved)) = (known, saved) else { return true };
    let is_plain =
        |value: &Value| value.is_str() || value.is_i64() || value.is_u64() || value.is_bool();
    let saved = by_key(saved);
    let mut plain = known.iter().filter(|(_, value)| is_plain(value));
    plain.all(|(key, value)| saved.get(&encode(key)).is_none_or(|saved| *saved == value))
}

/// Traces structs across all the fields that are saved together, since an item may move between them.
#[derive(Default)]
pub struct StructTracer {
    /// The one that each call is about.
    pub field: FieldKey,
    /// Each struct that had unknown members and is still in its field, by the bytes of what was known of it.
    staying: Table<(FieldKey, Vec<u8>), VecDeque<Value>>,
    /// Those that have left their field.
    moved: Table<Vec<u8>, VecDeque<Value>>,
    /// How often each struct is in the new values: in all, and in each field.
    present: Table<Vec<u8>, usize>,
    present_in: Table<(FieldKey, Vec<u8>), usize>,
}

/// Visits each struct that has unknown members.
fn visit_widened(known: &Value, full: &Value, visit: &mut impl FnMut(&Value, &Value)) {
    match (known, full) {
        _ if known == full => {}
        (Value::Map(members), Value::Map(all)) => {
            visit(known, full);
            for ((_, known), (_, full)) in members.iter().zip(all) {
                visit_widened(known, full, visit);
            }
        }
        (Value::Array(items), Value::Array(all)) => {
            for (known, full) in items.iter().zip(all) {
                visit_widened(known, full, visit);
            }
        }
        _ => {}
    }
}

impl StructTracer {
    pub fn note_new(&mut self, value: &Value) {
        match value {
            Value::Map(members) => {
                *self.present.entry(encode(value)).or_default() += 1;
                *self.present_in.entry((self.field.clone(), encode(value))).or_default() += 1;
                for (_, member) in members.iter() {
                    self.note_new(member);
                }
            }
            Value::Array(items) => {
                for item in items.iter() {
                    self.note_new(item);
                }
            }
            _ => {}
        }
    }

    /// Call it once every new value has been noted.
    pub fn note_old(&mut self, old: &UnknownField) {
        visit_widened(&old.known, &old.full, &mut |known, full| {
            let key = (self.field.clone(), encode(known));
            let staying = self.staying.entry(key.clone()).or_default();
            if staying.len() < self.present_in.get(&key).copied().unwrap_or(0) {
                staying.push_back(full.clone());
            } else {
                self.moved.entry(key.1).or_default().push_back(full.clone());
            }
        });
    }

    /// An old struct that is just like this one, from the same field if there is one.
    fn take_equal(&mut self, new: &Value) -> Option<Value> {
        let key = (self.field.clone(), encode(new));
        let own = self.staying.get_mut(&key).and_then(VecDeque::pop_front);
        own.or_else(|| self.moved.get_mut(&key.1)?.pop_front())
    }

    /// `new` with its unknown members. `old` is what stood in its place: as it was known, and in full.
    pub fn restore(&mut self, new: &Value, old: Option<[&Value; 2]>) -> Value {
        match (new, old) {
            (_, Some([known, full])) if new == known => {
                self.forget(known, full);
                full.clone()
            }
            (Value::Map(members), _) => {
                if let Some(equal) = self.take_equal(new) {
                    return equal;
                }
                let changed = old.filter(|[known, _]| !self.present.contains_key(&encode(known)));
                let old =
                    changed.and_then(|[known, full]| Some([&known.as_map()?[..], full.as_map()?]));
                self.restore_members(members, old.unwrap_or_default())
            }
            (Value::Array(items), _) => {
                let old =
                    old.and_then(|[known, full]| Some([&known.as_array()?[..], full.as_array()?]));
                self.restore_items(items, old.unwrap_or_default())
            }
            _ => new.clone(),
        }
    }

    /// It has stayed in its place, so no struct like it elsewhere can have come from it.
    fn forget(&mut self, known: &Value, full: &Value) {
        visit_widened(known, full, &mut |known, full| {
            if let Some(alike) = self.staying.get_mut(&(self.field.clone(), encode(known)))
                && let Some(place) = alike.iter().position(|it| it == full)
            {
                alike.remove(place);
            }
        });
    }

    fn restore_members(&mut self, new: &Members, [known, full]: [&Members; 2]) -> Value {
        let new_keys = by_key(new);
        let known_by_key = by_key(known);
        let full_by_key = by_key(full);
        let mut members = Vec::new();
        for (key, value) in new {
            let bytes = encode(key);
            let old = known_by_key.get(&bytes).zip(full_by_key.get(&bytes));
            members
                .push((key.clone(), self.restore(value, old.map(|(known, full)| [*known, *full]))));
        }
        let unknown = full.iter().skip(known.len());
        members.extend(unknown.filter(|(key, _)| !new_keys.contains_key(&encode(key))).cloned());
        Value::Map(members)
    }

    fn restore_items(&mut self, new: &[Value], [known, full]: [&[Value]; 2]) -> Value {
        let origins = self.origins(new, known);
        let mut items = Vec::new();
        for (index, item) in new.iter().enumerate() {
            let old = |place: usize| Some([known.get(place)?, full.get(place)?]);
            let origin = origins[index]
                .and_then(old)
                .and_then(|[known, full]| Some([&known.as_map()?[..], full.as_map()?]));
            items.push(match (item, origin) {
                (Value::Map(members), Some(origin)) => self.restore_members(members, origin),
                (Value::Map(_), None) => self.restore(item, None),
                _ => self.restore(item, old(index)),
            });
        }
        Value::Array(items)
    }

    /// For each struct that no old one equals, the place of the vanished one that it is a change of. That is
    /// the one with which it shares the most members that no other old one had, such as a serial number. Failing
    /// that, it is the one in its place, if the list has kept its length.
    fn origins(&self, new: &[Value], known: &[Value]) -> Vec<Option<usize>> {
        let (mut seen, mut vanished, mut holders) =
            <(Table<_, usize>, Set<usize>, Table<_, _>)>::default();
        for (place, old) in known.iter().enumerate().filter(|(_, old)| old.is_map()) {
            let bytes = encode(old);
            let remaining = self.present.get(&bytes).copied().unwrap_or(0);
            let count = seen.entry(bytes).or_default();
            *count += 1;
            if *count > remaining {
                vanished.insert(place);
            }
            for member in members_of(old) {
                holders.entry(member).and_modify(|only| *only = None).or_insert(Some(place));
            }
        }

        let is_changed = |item: &Value| {
            let bytes = encode(item);
            item.is_map() && !seen.contains_key(&bytes) && !self.moved.contains_key(&bytes)
        };
        let changed = Vec::from_iter((0..new.len()).filter(|&index| is_changed(&new[index])));
        let mut shared = Table::<(usize, usize), usize>::default();
        for &index in &changed {
            for place in members_of(&new[index]).filter_map(|member| *holders.get(&member)?) {
                *shared.entry((index, place)).or_default() += 1;
            }
        }
        shared.sort_by(|_, one, _, other| other.cmp(one));
        let in_place =
            changed.iter().filter(|_| new.len() == known.len()).map(|&index| (index, index));

        let mut origins = vec![None; new.len()];
        for (index, place) in shared.into_keys().chain(in_place) {
            if origins[index].is_none() && vanished.swap_remove(&place) {
                origins[index] = Some(place);
            }
        }
        origins
    }
}

/// The bytes of each member's name and value.
fn members_of(item: &Value) -> impl Iterator<Item = [Vec<u8>; 2]> {
    item.as_map().into_iter().flatten().map(|(name, value)| [name, value].map(encode))
}
