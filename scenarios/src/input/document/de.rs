//! Reads typed values from the tree, and puts each error at its place.
//!
//! Any struct refuses a key that it does not know. A tuple struct of structs reads them all from one
//! map, which does what serde's `flatten` does without losing the places.

use super::part::PLACE;
use super::{Document, Fault, Place, Scalar, Value, is_ignored};
use crate::input::suggest::{is_near, unknown};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use std::cell::RefCell;

/// The keys of one map that some struct has declared.
type Known = RefCell<Vec<&'static str>>;

#[derive(Clone, Copy)]
struct Reader<'a> {
    document: &'a Document,
    place: Place,
    /// Set while several structs share the map; the one who set it checks for keys that are left over.
    known: Option<&'a Known>,
    /// Whether to see an empty map in place of the value.
    empty: bool,
}

pub(super) fn read<T: DeserializeOwned>(
    document: &Document,
    place: Place,
    taken: &[&'static str],
) -> Result<T, Fault> {
    let reader = Reader::new(document, place);
    if taken.is_empty() {
        return T::deserialize(reader).map_err(|fault| fault.within(place));
    }
    let known = RefCell::new(taken.to_vec());
    reader.sharing(&known, |reader| T::deserialize(reader))
}

pub(super) fn read_empty<T: DeserializeOwned>(
    document: &Document,
    place: Place,
) -> Result<T, Fault> {
    T::deserialize(Reader {
        empty: true,
        ..Reader::new(document, place)
    })
    .map_err(|fault| fault.within(place))
}

impl<'a> Reader<'a> {
    fn new(document: &'a Document, place: Place) -> Self {
        Self {
            document,
            place,
            known: None,
            empty: false,
        }
    }

    fn value(self) -> &'a Value {
        static EMPTY: Value = Value::Map(Vec::new());
        if self.empty {
            &EMPTY
        } else {
            self.document.value(self.place)
        }
    }

    /// Whether it can be read as a map. A key with nothing after it can, as an empty one.
    fn is_map(self) -> bool {
        matches!(self.value(), Value::Map(_) | Value::Scalar(Scalar::Null, _))
    }

    fn entries(self) -> impl Iterator<Item = (&'a str, Place, Place)> {
        self.document
            .entries(self.place)
            .filter(move |(key, ..)| !self.empty && !is_ignored(self.place, key))
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        wanted: impl Fn(&str) -> bool,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let reader = |place| Reader::new(self.document, place);
        let entries = self
            .entries()
            .filter(|entry| wanted(entry.0))
            .map(|(_, key, value)| (reader(key), reader(value)));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    /// Lets `read` declare keys, and then refuses any other.
    fn sharing<'b, T>(
        self,
        known: &'b Known,
        read: impl FnOnce(Reader<'b>) -> Result<T, Fault>,
    ) -> Result<T, Fault>
    where
        'a: 'b,
    {
        let result = read(Reader {
            known: Some(known),
            ..self
        });
        let known = known.borrow();
        let mut strangers = self
            .entries()
            .filter(|(key, ..)| !known.contains(key) && !known.contains(&ANY_KEY));
        let stranger = match &result {
            Ok(_) => strangers.next(),
            // A key that is missing has often been misspelled.
            Err(fault) => fault
                .missing_key()
                .and_then(|missing| strangers.find(|(key, ..)| is_near(key, missing))),
        };
        match stranger {
            Some((key, place, _)) => Err(Fault::at(place, unknown("key", key, known.iter()))),
            None => result.map_err(|fault| fault.within(self.place)),
        }
    }

    /// Reads with the map's shared list of keys, or with one of its own.
    fn declaring<T>(
        self,
        read: impl for<'b> FnOnce(&'b Known) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let own = Known::default();
        match self.known {
            Some(known) => read(known),
            None => self.sharing(&own, |_| read(&own)),
        }
    }
}

/// Declared by a type that takes all the keys that are left, such as a map.
const ANY_KEY: &str = "*";

impl IntoDeserializer<'_, Fault> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let result = match *self.value() {
            Value::Scalar(Scalar::Text, ref text) => visitor.visit_str(text),
            Value::Scalar(Scalar::Null, _) => visitor.visit_unit(),
            Value::Scalar(Scalar::Bool(value), _) => visitor.visit_bool(value),
            Value::Scalar(Scalar::Unsigned(value), _) => visitor.visit_u64(value),
            Value::Scalar(Scalar::Signed(value), _) => visitor.visit_i64(value),
            Value::Scalar(Scalar::Float(value), _) if value.is_finite() => visitor.visit_f64(value),
            Value::Scalar(Scalar::Float(_), ref text) => {
                Err(format!("`{text}` is not a finite number").into())
            }
            Value::List(ref items) => {
                SeqDeserializer::new(items.iter().map(|&item| Reader::new(self.document, item)))
                    .deserialize_any(visitor)
            }
            Value::Map(_) => self.deserialize_map(visitor),
        };
        result.map_err(|fault| fault.within(self.place))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if !self.is_map() {
            return self.deserialize_any(visitor);
        }
        let taken = self
            .known
            .map_or(Vec::new(), |known| known.replace(vec![ANY_KEY]));
        self.visit_entries(|key| !taken.contains(&key), visitor)
            .map_err(|fault| fault.within(self.place))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.value() {
            Value::List(_) => Err(Fault::at(
                self.place,
                "expected keys and values, but found a list",
            )),
            _ if !self.is_map() => self.deserialize_any(visitor),
            _ => self.declaring(|known| {
                known.borrow_mut().extend(keys);
                self.visit_entries(|key| keys.contains(&key), visitor)
            }),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.is_map() {
            self.declaring(|_| visitor.visit_unit())
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        parts: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if !self.is_map() {
            return self.deserialize_any(visitor);
        }
        self.declaring(|known| {
            visitor.visit_seq(SeqDeserializer::new(std::iter::repeat_n(
                Reader {
                    known: Some(known),
                    ..self
                },
                parts,
            )))
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == PLACE {
            visitor.visit_u32(self.place.0)
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if let Value::Scalar(Scalar::Null, _) = self.value() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.value() {
            Value::Scalar(Scalar::Null, _) => {
                SeqDeserializer::new(std::iter::empty::<Self>()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.document.text(self.place) {
            Some(text) => visitor
                .visit_str::<Fault>(text)
                .map_err(|fault| fault.within(self.place)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    /// A variant is its name, or a map with its name as the one key.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let reader = |place| Reader::new(self.document, place);
        let result = match (self.document.text(self.place), self.value()) {
            (Some(name), _) => visitor.visit_enum(name.into_deserializer()),
            (_, Value::Map(entries)) if entries.len() == 1 => {
                let entries = entries
                    .iter()
                    .map(|&(key, value)| (reader(key), reader(value)));
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entries)))
            }
            _ => Err(format!("expected one of {}", variants.join(", ")).into()),
        };
        result.map_err(|fault| fault.within(self.place))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit tuple ignored_any
    }
}
