//! Quantities that carry their units, and how people write them.

mod fraction;
pub(crate) mod ids;
pub(crate) mod invalid;
mod number;
mod rate;
mod size;
mod time;

pub use fraction::Fraction;
pub use ids::{LinkId, NodeId, NodeRange, Port, Side, Timer};
pub use invalid::Invalid;
pub use rate::Rate;
pub use size::{Amount, Bytes};
pub use time::Time;

use std::{fmt, marker::PhantomData, str::FromStr};

/// Why a piece of text is not the quantity that was wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnitError(String);

/// Reads any scalar as text, so that a bare number gets the same advice as a wrong unit.
struct TextVisitor<T>(&'static str, PhantomData<T>);

impl<T: FromStr<Err = UnitError>> serde::de::Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: serde::de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// A quantity's form in messages, which is quicker than its text.
trait Compact {
    type Form;

    fn compact(self) -> Self::Form;
    fn expand(form: Self::Form) -> Self;
}

/// Gives a quantity that is one number that form.
macro_rules! compact_as {
    ($quantity:ident, $form:ty) => {
        impl super::Compact for $quantity {
            type Form = $form;

            fn compact(self) -> $form {
                self.0
            }

            fn expand(form: $form) -> Self {
                Self(form)
            }
        }
    };
}
use compact_as;

/// Gives a quantity its serde and schema forms, which are the text that `Display` writes.
macro_rules! written_as_text {
    ($quantity:ident, $expected:literal) => {
        impl serde::Serialize for $quantity {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() { serializer.collect_str(self) } else { super::Compact::compact(*self).serialize(serializer) }
            }
        }

        impl<'de> serde::Deserialize<'de> for $quantity {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let visitor = super::TextVisitor($expected, std::marker::PhantomData);
                if deserializer.is_human_readable() {
                    deserializer.deserialize_any(visitor)
                } else {
                    serde::Deserialize::deserialize(deserializer).map(super::Compact::expand)
                }
            }
        }

        impl schemars::JsonSchema for $quantity {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($quantity).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": ["string", "number"], "title": $expected})
            }
        }

        impl std::fmt::Debug for $quantity {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
use written_as_text;

#[cfg(test)]
mod tests;
