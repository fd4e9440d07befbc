//! Turns YAML into the tree, and finds a value in the text again.
//!
//! `serde_yaml` gives positions only with errors. So to locate a value, the text is read once more
//! and the reading is made to fail there.

use super::{Document, Place, Scalar, Value};
use crate::input::limits;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::collections::BTreeSet;
use std::fmt;

pub(super) struct YamlError {
    pub offset: usize,
    pub message: String,
}

impl From<serde_yaml::Error> for YamlError {
    fn from(error: serde_yaml::Error) -> Self {
        let offset = error.location().map_or(0, |location| location.index());
        let text = error.to_string();
        let message = match text.split(OWN).nth(1) {
            Some(own) => own.to_owned(),
            None if text.contains("cannot start any token") || text.contains("tab character") => {
                format!(
                    "this is not valid YAML: {text}; indent with spaces and not tabs, and quote text that starts with % or @"
                )
            }
            None => format!("this is not valid YAML: {text}"),
        };
        Self { offset, message }
    }
}

/// Sets this module's messages off from the path and position that `serde_yaml` puts around them.
const OWN: char = '\u{1}';

fn refuse<E: de::Error>(message: impl fmt::Display) -> E {
    E::custom(format_args!("{OWN}{message}{OWN}"))
}

impl Document {
    /// Adds the values of a YAML text, and returns the place of the outermost.
    pub(super) fn append_yaml(&mut self, text: &str) -> Result<Place, YamlError> {
        refuse_deep_brackets(text)?;
        refuse_many_values(text)?;
        let yaml = || serde_yaml::Deserializer::from_str(text);
        let root = Builder {
            document: self,
            fail_at: None,
            taken_keys: None,
        }
        .deserialize(yaml())?;
        let added = root.0..self.items.len() as u32;
        let is_unspelled = |place| matches!(self.value(Place(place)), Value::Scalar(scalar, _) if *scalar != Scalar::Text);
        if added.clone().skip(1).any(is_unspelled) {
            Speller {
                document: self,
                place: root,
            }
            .deserialize(yaml())?;
        } else if is_unspelled(root.0) {
            self.spell(root, text.trim());
        }
        // Inner maps come later, and must be merged first.
        added
            .rev()
            .try_for_each(|place| self.merge(Place(place)))
            .map_err(|place| YamlError {
                offset: offset_of(text, Place(place.0 - root.0)),
                message: "`<<` needs keys and values, or a list of such".into(),
            })?;
        Ok(root)
    }

    fn spell(&mut self, place: Place, spelling: &str) {
        if let Value::Scalar(_, text) = self.value_mut(place) {
            *text = spelling.into();
        }
    }

    /// Applies a map's `<<` key. The error is the place of what cannot be merged.
    fn merge(&mut self, map: Place) -> Result<(), Place> {
        let Some(merged) = self.get(map, "<<") else {
            return Ok(());
        };
        let sources = self.list(merged).map_or(vec![merged], <[Place]>::to_vec);
        if let Some(&wrong) = sources.iter().find(|&&source| !self.is_map(source)) {
            return Err(wrong);
        }
        let mut seen = BTreeSet::from(["<<"]);
        let all = [map]
            .into_iter()
            .chain(sources)
            .flat_map(|source| self.entries(source));
        let mut entries: Vec<_> = all
            .filter(|(key, ..)| seen.insert(key))
            .map(|(_, key, value)| (key, value))
            .collect();
        entries.sort_unstable();
        *self.value_mut(map) = Value::Map(entries);
        Ok(())
    }
}

/// The YAML scanner takes time in the square of the depth of brackets, before it can refuse them.
fn refuse_deep_brackets(text: &str) -> Result<(), YamlError> {
    let mut depth = 0usize;
    let too_deep = text.bytes().position(|byte| {
        depth = match byte {
            b'[' | b'{' => depth + 1,
            b']' | b'}' => depth.saturating_sub(1),
            _ => depth,
        };
        depth > limits::NESTING
    });
    let message = || format!("values are nested more than {} deep", limits::NESTING);
    too_deep.map_or(Ok(()), |offset| {
        Err(YamlError {
            offset,
            message: message(),
        })
    })
}

/// The YAML parser holds all values, at 100 bytes each, before it hands over the first. So they are counted roughly here.
fn refuse_many_values(text: &str) -> Result<(), YamlError> {
    let mut count = 0;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        for part in line
            .split('#')
            .next()
            .unwrap_or_default()
            .split_inclusive([',', ':', '[', '{'])
        {
            let is_value = part.ends_with(['[', '{'])
                || part.contains(|c: char| !c.is_whitespace() && !",]}".contains(c));
            count += part.matches("- ").count().max(is_value.into());
            if count > limits::SCENARIO_VALUES {
                return Err(YamlError {
                    offset,
                    message: format!("the file has more than {} values", limits::SCENARIO_VALUES),
                });
            }
        }
        offset += line.len();
    }
    Ok(())
}

/// Where in `text` the value at a place begins.
pub(super) fn offset_of(text: &str, place: Place) -> usize {
    let mut scratch = Document::empty(crate::input::Source::new("", ""));
    let builder = Builder {
        document: &mut scratch,
        fail_at: Some(place),
        taken_keys: None,
    };
    builder
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .err()
        .map_or(0, |error| YamlError::from(error).offset)
}

struct Builder<'a> {
    document: &'a mut Document,
    fail_at: Option<Place>,
    /// Set when the value is a key: the keys that its map already has.
    taken_keys: Option<&'a mut BTreeSet<String>>,
}

impl Builder<'_> {
    fn add<E: de::Error>(&mut self, value: Value) -> Result<Place, E> {
        match self.document.add(value) {
            place if Some(place) == self.fail_at => Err(refuse("found")),
            place if place.0 as usize >= limits::SCENARIO_VALUES => Err(refuse(format_args!(
                "with its aliases, the file has more than {} values",
                limits::SCENARIO_VALUES
            ))),
            place => Ok(place),
        }
    }

    fn scalar<E: de::Error>(mut self, scalar: Scalar) -> Result<Place, E> {
        self.add(Value::Scalar(scalar, Box::default()))
    }

    fn inner<'b>(&'b mut self, taken_keys: Option<&'b mut BTreeSet<String>>) -> Builder<'b> {
        Builder {
            document: self.document,
            fail_at: self.fail_at,
            taken_keys,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Place;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Place, D::Error> {
        if self.taken_keys.is_some() {
            deserializer.deserialize_str(self)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Place;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.taken_keys.is_some() {
            "a key that is plain text"
        } else {
            "a value without a `!` tag"
        })
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<Place, E> {
        if self
            .taken_keys
            .as_mut()
            .is_some_and(|taken| !taken.insert(text.to_owned()))
        {
            return Err(refuse(format_args!("duplicate key `{text}`")));
        }
        self.document.text_bytes += text.len() as u64;
        if self.document.text_bytes > limits::DATA_FILE_BYTES {
            return Err(refuse(format_args!(
                "with its aliases, the file is larger than the limit of {} MiB",
                limits::DATA_FILE_BYTES >> 20
            )));
        }
        self.add(Value::Scalar(Scalar::Text, text.into()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Place, E> {
        self.scalar(Scalar::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Place, E> {
        self.scalar(Scalar::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Place, E> {
        self.scalar(Scalar::Bool(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Place, E> {
        self.scalar(Scalar::Unsigned(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Place, E> {
        self.scalar(Scalar::Signed(value))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Place, E> {
        self.visit_f64(value as f64)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Place, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Place, E> {
        self.scalar(Scalar::Float(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Place, A::Error> {
        let place = self.add(Value::List(Vec::new()))?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self.inner(None))? {
            items.push(item);
        }
        *self.document.value_mut(place) = Value::List(items);
        Ok(place)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Place, A::Error> {
        let place = self.add(Value::Map(Vec::new()))?;
        let mut entries = Vec::new();
        let mut taken = BTreeSet::new();
        while let Some(key) = map.next_key_seed(self.inner(Some(&mut taken)))? {
            entries.push((key, map.next_value_seed(self.inner(None))?));
        }
        *self.document.value_mut(place) = Value::Map(entries);
        Ok(place)
    }
}

/// A second reading, which knows where the scalars are and so can ask for their text.
struct Speller<'a> {
    document: &'a mut Document,
    place: Place,
}

impl<'de> DeserializeSeed<'de> for Speller<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.document.value(self.place) {
            Value::Scalar(..) => deserializer.deserialize_str(self),
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Speller<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first reading found")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.document.spell(self.place, text);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let items = self.document.list(self.place).unwrap_or_default().to_vec();
        items.into_iter().try_for_each(|place| {
            list.next_element_seed(Speller {
                document: self.document,
                place,
            })
            .map(drop)
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let values: Vec<_> = self
            .document
            .entries(self.place)
            .map(|entry| entry.2)
            .collect();
        values.into_iter().try_for_each(|place| {
            map.next_key::<de::IgnoredAny>()?;
            map.next_value_seed(Speller {
                document: self.document,
                place,
            })
        })
    }
}

/// Text as YAML, in quotes unless it is plainly a word or a quantity.
pub(crate) fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_.%/- ".contains(c));
    if is_plain && serde_yaml::from_str(text).ok() == Some(serde_yaml::Value::from(text)) {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}
