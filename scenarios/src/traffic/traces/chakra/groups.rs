//! The process groups of a Chakra trace.

use crate::input::{InputError, Source};
use paceline_models::program::Group;
use serde::Deserialize;
use std::collections::BTreeMap;

/// One of the groups that PyTorch records.
#[derive(Deserialize)]
struct Recorded {
    pg_name: String,
    ranks: Vec<u32>,
}

pub(super) struct Groups {
    /// The first is that of all ranks.
    pub all: Vec<Group>,
    indices: BTreeMap<String, u32>,
}

impl Groups {
    pub fn new(ranks: u32) -> Self {
        Self {
            all: vec![Group::new(0..ranks)],
            indices: BTreeMap::new(),
        }
    }

    /// Adds a group, unless one has that name. Without any ranks it has all.
    fn add(&mut self, name: String, ranks: Vec<u32>) -> Result<(), String> {
        let count = self.all[0].ranks.len();
        if self.indices.contains_key(&name) {
            return Ok(());
        }
        if let Some(rank) = ranks.iter().find(|&&rank| rank as usize >= count) {
            return Err(format!(
                "group `{name:.40}` has rank {rank}, and the job has {count} ranks"
            ));
        }
        let index = if ranks.is_empty() { 0 } else { self.all.len() };
        self.indices.insert(name, index as u32);
        self.all.extend((index > 0).then(|| Group::new(ranks)));
        Ok(())
    }

    /// Adds those of a file such as `{"1": [0, 1, 2, 3]}`.
    pub fn read(&mut self, source: &Source) -> Result<(), InputError> {
        let groups: BTreeMap<String, Vec<u32>> = serde_json::from_str(source.text())
            .map_err(|error| source.error_on_line(error.line(), error.column(), error))?;
        for (name, ranks) in groups {
            let offset = source.text().find(&format!("\"{name}\"")).unwrap_or(0);
            self.add(name, ranks)
                .map_err(|message| source.error_at(offset, message))?;
        }
        Ok(())
    }

    /// Adds those of a metadata node's inputs, if they list any: JSON inside two characters at each end.
    pub fn take_from(&mut self, inputs: &[u8]) -> Result<(), String> {
        let list = inputs
            .get(2..inputs.len().saturating_sub(2))
            .unwrap_or_default();
        let recorded: Vec<Recorded> = serde_json::from_slice(list).unwrap_or_default();
        let mut groups = recorded.into_iter();
        groups.try_for_each(|group| self.add(group.pg_name, group.ranks))
    }

    pub fn index_of(&self, name: &str) -> Result<u32, String> {
        match self.indices.get(name) {
            Some(&index) => Ok(index),
            None if name.is_empty() || name == "0" => Ok(0),
            None => Err(format!(
                "the trace does not say who is in its group `{name:.40}`; give a file of `groups`"
            )),
        }
    }
}
