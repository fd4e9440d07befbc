//! `--set PATH=VALUE`: replaces or adds one value.

use super::{Document, Place, Scalar, Value};
use crate::input::suggest::unknown;
use crate::input::{InputError, limits};

/// The maps whose keys are names. A path may add a key anywhere else.
const NAMED: [(&str, &str); 2] = [("nodes", "node"), ("traffic", "traffic")];

pub(super) fn error_in(assignment: &str, message: &str) -> InputError {
    InputError::new(format!("{message}\n --> --set {assignment}"))
}

impl Document {
    pub fn set(&mut self, assignment: &str) -> Result<(), InputError> {
        self.sets
            .push((Place(self.items.len() as u32), assignment.to_owned()));
        self.assign(assignment)
            .map_err(|message| error_in(assignment, &message))
    }

    /// The same without a record of where the value came from.
    pub fn assign(&mut self, assignment: &str) -> Result<(), String> {
        let (path, text) = assignment.split_once('=').ok_or("expected PATH=VALUE")?;
        let path = path.trim().replace('[', ".").replace(']', "");
        if path.split('.').any(str::is_empty) || path.split('.').count() > limits::NESTING {
            return Err("expected a path such as `traffic.bulk.cc` before the `=`".into());
        }
        let value = self.append_yaml(text).map_err(|error| error.message)?;
        let mut parent = Self::ROOT;
        let mut rest = path.as_str();
        let mut names = None;
        let mut is_list = false;
        loop {
            let (index, key) = self.child(parent, rest, names, is_list)?;
            let last = key.len() == rest.len();
            let replacement = if last {
                Some(value)
            } else {
                self.as_container(self.at(parent, index), key)?
            };
            if let Some(replacement) = replacement {
                self.put(parent, index, replacement);
            }
            if last {
                return Ok(());
            }
            names = NAMED
                .iter()
                .find(|named| parent == Self::ROOT && named.0 == key)
                .map(|named| named.1);
            is_list =
                parent == Self::ROOT && matches!(key, "links" | "events" | "record" | "expect");
            parent = self.at(parent, index);
            rest = &rest[key.len() + 1..];
        }
    }

    /// Finds or adds the child that `path` starts with. Returns its index, and its part of the path.
    fn child<'a>(
        &mut self,
        parent: Place,
        path: &'a str,
        names: Option<&str>,
        is_list: bool,
    ) -> Result<(usize, &'a str), String> {
        let word = path.split('.').next().unwrap_or(path);
        let list = self.list(parent).or(is_list.then_some(&[]));
        let keys: Vec<Option<&str>> = match list {
            Some(items) => items
                .iter()
                .map(|&item| self.get(item, "name").and_then(|name| self.text(name)))
                .collect(),
            None => self.entries(parent).map(|entry| Some(entry.0)).collect(),
        };
        // A name may hold dots, so the longest that fits is the one.
        let fits = |key: &&str| {
            path.strip_prefix(key)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let fitting = keys
            .iter()
            .enumerate()
            .filter_map(|(index, key)| Some((key.filter(fits)?.len(), index)));
        if let Some((length, index)) = fitting.max() {
            return Ok((index, &path[..length]));
        }
        let count = keys.len();
        match (list, word.parse(), names) {
            (Some(_), Ok(index), _) if index < count => Ok((index, word)),
            (Some(_), Ok(index), _) => Err(format!(
                "there is no item {index} in a list of {count}; the first is 0"
            )),
            (Some(_), ..) => Err(unknown("name", word, keys.iter().flatten())),
            (None, _, Some(what)) => Err(unknown(what, word, keys.iter().flatten())),
            (None, _, None) => {
                let entry = (
                    self.add_text(word),
                    self.add(Value::Scalar(Scalar::Null, Box::default())),
                );
                match self.value_mut(parent) {
                    Value::Map(entries) => entries.push(entry),
                    other => *other = Value::Map(vec![entry]),
                }
                Ok((count, word))
            }
        }
    }

    /// What must stand in place of a value for the path to go on inside it, if it cannot as it is.
    fn as_container(&mut self, place: Place, key: &str) -> Result<Option<Place>, String> {
        let entries = match self.value(place) {
            Value::Map(_) | Value::List(_) => return Ok(None),
            Value::Scalar(Scalar::Null, _) => Vec::new(),
            // `queue: codel` is short for `queue: {type: codel}`.
            Value::Scalar(..)
                if matches!(key, "queue" | "cc" | "routing" | "transport" | "sizes") =>
            {
                vec![(self.add_text("type"), place)]
            }
            // `pfc: true` is short for `pfc: {}`.
            Value::Scalar(Scalar::Bool(true), _) if key == "pfc" => Vec::new(),
            Value::Scalar(_, text) => {
                return Err(format!("`{key}` is `{text}`, which has no keys inside it"));
            }
        };
        Ok(Some(self.add(Value::Map(entries))))
    }

    fn add_text(&mut self, text: &str) -> Place {
        self.add(Value::Scalar(Scalar::Text, text.into()))
    }

    fn at(&self, parent: Place, index: usize) -> Place {
        match self.value(parent) {
            Value::List(items) => items[index],
            Value::Map(entries) => entries[index].1,
            Value::Scalar(..) => parent,
        }
    }

    fn put(&mut self, parent: Place, index: usize, value: Place) {
        match self.value_mut(parent) {
            Value::List(items) => items[index] = value,
            Value::Map(entries) => entries[index].1 = value,
            Value::Scalar(..) => {}
        }
    }
}
