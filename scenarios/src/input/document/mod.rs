//! A scenario as a tree of values, each of which knows where it was written.
//!
//! Unlike `serde_yaml::Value`, a scalar keeps its spelling, since `1.10` or `true` may be a name.

mod de;
mod fault;
mod part;
mod set;
mod yaml;

pub use fault::Fault;
pub use part::Part;
pub(crate) use yaml::quoted;

use crate::input::{InputError, Source};
use serde::de::DeserializeOwned;
use std::sync::atomic::{AtomicBool, Ordering};

/// A key or a value. They are numbered in the order in which they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(u32);

/// What YAML takes a scalar for.
#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    Text,
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

#[derive(Clone)]
enum Value {
    Scalar(Scalar, Box<str>),
    List(Vec<Place>),
    Map(Vec<(Place, Place)>),
}

struct Item {
    value: Value,
    read_as_text: AtomicBool,
}

impl Clone for Item {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            read_as_text: AtomicBool::new(false),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Document {
    items: Vec<Item>,
    /// The length of all keys and texts.
    text_bytes: u64,
    file: Source,
    /// Each `--set`, with the first place that it made.
    sets: Vec<(Place, String)>,
}

impl Document {
    pub const ROOT: Place = Place(0);

    fn empty(file: Source) -> Self {
        Self {
            items: Vec::new(),
            text_bytes: 0,
            file,
            sets: Vec::new(),
        }
    }

    pub fn parse(file: Source) -> Result<Self, InputError> {
        let mut document = Self::empty(file.clone());
        document
            .append_yaml(file.text())
            .map_err(|error| file.error_at(error.offset, error.message))?;
        Ok(document)
    }

    fn add(&mut self, value: Value) -> Place {
        self.items.push(Item {
            value,
            read_as_text: AtomicBool::new(false),
        });
        Place(self.items.len() as u32 - 1)
    }

    fn value(&self, place: Place) -> &Value {
        &self.items[place.0 as usize].value
    }

    fn value_mut(&mut self, place: Place) -> &mut Value {
        &mut self.items[place.0 as usize].value
    }

    /// A scalar, as it was spelled.
    pub fn text(&self, place: Place) -> Option<&str> {
        let Value::Scalar(_, text) = self.value(place) else {
            return None;
        };
        self.items[place.0 as usize]
            .read_as_text
            .store(true, Ordering::Relaxed);
        Some(text)
    }

    /// The places of the values of maps that are text.
    fn text_values(&self) -> impl Iterator<Item = (Place, &str)> {
        let entries = self.items.iter().flat_map(|item| match &item.value {
            Value::Map(entries) => &entries[..],
            _ => &[],
        });
        entries.filter_map(|&(_, place)| match &self.items[place.0 as usize].value {
            Value::Scalar(Scalar::Text, text) => Some((place, &**text)),
            _ => None,
        })
    }

    pub fn find_value(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Place> {
        self.text_values()
            .find(|(_, text)| is_wanted(text))
            .map(|found| found.0)
    }

    /// A copy in which some values have other texts, and are still reported where they were written.
    pub fn with_values_replaced(&self, replace: impl Fn(&str) -> Option<String>) -> Self {
        let mut copy = self.clone();
        for (place, text) in self.text_values() {
            if let Some(text) = replace(text) {
                copy.items[place.0 as usize].value = Value::Scalar(Scalar::Text, text.into());
            }
        }
        copy
    }

    /// Each `--set`, in order.
    pub fn sets(&self) -> impl Iterator<Item = &str> {
        self.sets.iter().map(|set| set.1.as_str())
    }

    pub fn is_map(&self, place: Place) -> bool {
        matches!(self.value(place), Value::Map(_))
    }

    pub fn list(&self, place: Place) -> Option<&[Place]> {
        if let Value::List(items) = self.value(place) {
            Some(items)
        } else {
            None
        }
    }

    /// A map's keys, each with its own place and its value's.
    pub fn entries(&self, place: Place) -> impl Iterator<Item = (&str, Place, Place)> {
        let entries = if let Value::Map(entries) = self.value(place) {
            &entries[..]
        } else {
            &[]
        };
        entries
            .iter()
            .map(|&(key, value)| (self.text(key).unwrap_or_default(), key, value))
    }

    pub fn get(&self, map: Place, key: &str) -> Option<Place> {
        self.entries(map)
            .find(|entry| entry.0 == key)
            .map(|entry| entry.2)
    }

    pub fn read<T: DeserializeOwned>(&self, place: Place) -> Result<T, Fault> {
        self.read_beside(place, &[])
    }

    /// Reads a map, of whose keys those in `taken` are someone else's.
    pub fn read_beside<T: DeserializeOwned>(
        &self,
        place: Place,
        taken: &[&'static str],
    ) -> Result<T, Fault> {
        de::read(self, place, taken)
    }

    /// Reads a `T` from no keys at all; an error is put at `place`.
    pub fn read_defaults<T: DeserializeOwned>(&self, place: Place) -> Result<T, Fault> {
        de::read_empty(self, place)
    }

    /// The error, with the text that it is about.
    pub fn explain(&self, fault: Fault) -> InputError {
        let (place, message) = match fault.settle(self) {
            Ok(located) => located,
            Err(error) => return error,
        };
        match self.sets.iter().rfind(|(first, _)| *first <= place) {
            Some((_, assignment)) => set::error_in(assignment, &message),
            None => self
                .file
                .error_at(yaml::offset_of(self.file.text(), place), message),
        }
    }

    /// The name of the file, without its folder.
    pub fn name(&self) -> &str {
        self.file
            .name()
            .rsplit(std::path::is_separator)
            .next()
            .unwrap_or_default()
    }

    /// A value as one line of YAML that reads as the same, without the top-level keys that are `left_out`.
    pub fn to_yaml(&self, place: Place, left_out: &[&str]) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        match self.value(place) {
            Value::Scalar(Scalar::Text, text) => yaml::quoted(text),
            Value::Scalar(Scalar::Null, _) => "null".into(),
            Value::Scalar(_, spelling) => spelling.to_string(),
            Value::List(items) => {
                format!(
                    "[{}]",
                    joined(items.iter().map(|&item| self.to_yaml(item, &[])).collect())
                )
            }
            Value::Map(_) => {
                let entries = self
                    .entries(place)
                    .filter(|entry| !left_out.contains(&entry.0));
                format!(
                    "{{{}}}",
                    joined(
                        entries
                            .map(|(key, _, value)| format!(
                                "{}: {}",
                                yaml::quoted(key),
                                self.to_yaml(value, &[])
                            ))
                            .collect()
                    )
                )
            }
        }
    }

    /// The tree as JSON. `adjust` may change each value, after those inside it.
    pub fn to_json(
        &self,
        place: Place,
        adjust: &dyn Fn(Place, &mut serde_json::Value),
    ) -> serde_json::Value {
        let item = &self.items[place.0 as usize];
        let mut json = match &item.value {
            Value::Scalar(_, text) if item.read_as_text.load(Ordering::Relaxed) => (**text).into(),
            Value::Scalar(Scalar::Text, text) => (**text).into(),
            Value::Scalar(Scalar::Null, _) => serde_json::Value::Null,
            &Value::Scalar(Scalar::Bool(value), _) => value.into(),
            &Value::Scalar(Scalar::Unsigned(value), _) => value.into(),
            &Value::Scalar(Scalar::Signed(value), _) => value.into(),
            &Value::Scalar(Scalar::Float(value), _) => value.into(),
            Value::List(items) => items
                .iter()
                .map(|&item| self.to_json(item, adjust))
                .collect(),
            Value::Map(_) => {
                let entries = self
                    .entries(place)
                    .filter(|(key, ..)| !is_ignored(place, key));
                entries
                    .map(|(key, _, value)| (key, self.to_json(value, adjust)))
                    .collect()
            }
        };
        adjust(place, &mut json);
        json
    }
}

/// Top-level keys that start with `x-` only hold anchors.
fn is_ignored(map: Place, key: &str) -> bool {
    map == Document::ROOT && key.starts_with("x-")
}
