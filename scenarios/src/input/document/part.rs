//! A part of a scenario that is read later, and that errors can point at.

use super::{Fault, Place};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, de};
use std::{borrow::Cow, fmt, marker::PhantomData};

/// The name by which a part asks the scenario's deserializer for its place.
pub(super) const PLACE: &str = "$paceline::input::Part";

/// A value in a scenario that stands for a `T`. [`Setup`](crate::language::Setup) reads it.
pub struct Part<T> {
    pub(crate) place: Place,
    marker: PhantomData<fn() -> T>,
}

impl<T> Part<T> {
    /// A fault that points at this value.
    pub fn fault(self, message: impl fmt::Display) -> Fault {
        Fault::at(self.place, message)
    }

    pub(crate) fn new(place: Place) -> Self {
        Self {
            place,
            marker: PhantomData,
        }
    }
}

impl<T> Clone for Part<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Part<T> {}

impl<'de, T> Deserialize<'de> for Part<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Place;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a value of a scenario")
            }

            fn visit_u32<E>(self, place: u32) -> Result<Place, E> {
                Ok(Place(place))
            }
        }
        deserializer
            .deserialize_newtype_struct(PLACE, Visitor)
            .map(Self::new)
    }
}

impl<T: JsonSchema> JsonSchema for Part<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}
