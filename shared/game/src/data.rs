//! The game's data files, with the types that its rules give them.

use std::any::{Any, type_name};
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use worldmesh_data::{DataFile, DataFiles};

use crate::Refused;

type AnyData = Box<dyn Any + Send + Sync>;

#[derive(Debug, Clone)]
pub(crate) struct DataRules {
    name: String,
    read: fn(&DataFile) -> Result<AnyData, String>,
}

impl DataRules {
    pub fn of<T: DeserializeOwned + Send + Sync + 'static>(name: &str) -> Self {
        Self { name: name.into(), read: |file| Ok(Box::new(file.typed::<T>()?)) }
    }
}

/// The data files that [`crate::Rules::data`] has declared. A reload replaces them between two ticks.
pub struct Data(BTreeMap<String, AnyData>);

impl Data {
    pub(crate) fn read(declared: &[DataRules], files: &DataFiles) -> Result<Self, String> {
        let read = |it: &DataRules| Ok((it.name.clone(), (it.read)(files.get(&it.name)?)?));
        declared.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The content of that file. It fails unless the rules have declared it with that type.
    pub fn get<T: 'static>(&self, name: &str) -> Result<&T, Refused> {
        self.0.get(name).and_then(|data| data.downcast_ref()).ok_or_else(|| {
            let name = format!("{name:.60}: {}", type_name::<T>());
            Refused::Undeclared { what: "data file", name }
        })
    }
}
