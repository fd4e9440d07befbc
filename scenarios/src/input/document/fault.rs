//! A mistake in a scenario, on its way out to where its place is known.

use super::{Document, Place};
use crate::input::InputError;
use crate::input::suggest::unknown;
use paceline_core::units::Invalid;
use serde::de::{Expected, Unexpected};
use std::fmt;

/// A mistake found while a scenario is set up.
///
/// Make one from a message, from an [`Invalid`] setting, with [`Part::fault`](crate::input::Part::fault), or
/// from an [`InputError`] in another file. The scenario adds the line and the column.
#[derive(Debug)]
pub struct Fault(Box<Kind>);

#[derive(Debug)]
enum Kind {
    /// About the value of `key`, if it has one, in the map at `place`.
    Here {
        place: Option<Place>,
        key: &'static str,
        message: String,
    },
    Missing {
        place: Option<Place>,
        key: &'static str,
    },
    Elsewhere(InputError),
}

impl Fault {
    pub(crate) fn at(place: Place, message: impl fmt::Display) -> Self {
        Self::from(message.to_string()).within(place)
    }

    /// Gives the fault a place, unless it has one.
    pub(crate) fn within(mut self, outer: Place) -> Self {
        if let Kind::Here { place, .. } | Kind::Missing { place, .. } = &mut *self.0 {
            place.get_or_insert(outer);
        }
        self
    }

    /// The key that is missing from the map being read, if that is the fault.
    pub(super) fn missing_key(&self) -> Option<&'static str> {
        if let Kind::Missing { place: None, key } = *self.0 {
            Some(key)
        } else {
            None
        }
    }

    pub(super) fn settle(self, document: &Document) -> Result<(Place, String), InputError> {
        match *self.0 {
            Kind::Here {
                place,
                key,
                message,
            } => {
                let place = place.unwrap_or(Document::ROOT);
                Ok((document.get(place, key).unwrap_or(place), message))
            }
            Kind::Missing { place, key } => Ok((
                place.unwrap_or(Document::ROOT),
                format!("the key `{key}` is missing"),
            )),
            Kind::Elsewhere(error) => Err(error),
        }
    }
}

impl From<Invalid> for Fault {
    fn from(Invalid { key, message }: Invalid) -> Self {
        Self(Box::new(Kind::Here {
            place: None,
            key,
            message,
        }))
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Invalid { key: "", message }.into()
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<InputError> for Fault {
    fn from(error: InputError) -> Self {
        Self(Box::new(Kind::Elsewhere(error)))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            Kind::Here { message, .. } => message.fmt(f),
            Kind::Missing { key, .. } => write!(f, "the key `{key}` is missing"),
            Kind::Elsewhere(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Fault {}

/// Serde's words for what it expected, in those of someone who writes YAML.
fn plainly(expected: &dyn Expected) -> String {
    match expected.to_string() {
        text if text.contains("struct ") || text == "a map" => {
            "keys and values, such as {key: value}".into()
        }
        text => match text.as_str() {
            "u8" => "a whole number from 0 to 255".into(),
            "u16" => "a whole number from 0 to 65535".into(),
            "a nonzero u16" => "a whole number from 1 to 65535".into(),
            "u32" => "a whole number from 0 to 4294967295".into(),
            "u64" | "usize" => "a whole number, 0 or more".into(),
            "i32" | "i64" | "isize" => "a whole number".into(),
            "f32" | "f64" => "a number".into(),
            "a boolean" => "`true` or `false`".into(),
            "a sequence" => "a list".into(),
            "a string" => "text".into(),
            other => other
                .replace("an array of length", "a list of")
                .replace("a nonzero u64", "a whole number above 0"),
        },
    }
}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        message.to_string().into()
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "keys and values".into(),
            Unexpected::Unit => "nothing".into(),
            Unexpected::Str(text) => format!("`{text}`"),
            Unexpected::Unsigned(number) => format!("`{number}`"),
            Unexpected::Signed(number) => format!("`{number}`"),
            Unexpected::Float(number) => format!("`{number:?}`"),
            other => other.to_string(),
        };
        format!("expected {}, but found {found}", plainly(expected)).into()
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        format!(
            "expected {}, but found a list of {length}",
            plainly(expected)
        )
        .into()
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        unknown("value", name, valid).into()
    }

    fn missing_field(key: &'static str) -> Self {
        Self(Box::new(Kind::Missing { place: None, key }))
    }
}
