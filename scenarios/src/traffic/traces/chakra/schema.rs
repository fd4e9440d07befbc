//! The parts of Chakra's protobuf messages that a simulation needs. Their numbers are those of MLCommons's `et_def.proto`.

use prost::bytes::Bytes;
use prost::{Message, Oneof};

/// The first message of a file.
#[derive(Message)]
pub(super) struct GlobalMetadata {
    #[prost(bytes = "bytes", tag = "1")]
    pub version: Bytes,
}

#[derive(Message)]
pub(super) struct Node {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(int32, tag = "3")]
    pub kind: i32,
    #[prost(uint64, repeated, tag = "4")]
    pub ctrl_deps: Vec<u64>,
    #[prost(uint64, repeated, tag = "5")]
    pub data_deps: Vec<u64>,
    #[prost(uint64, tag = "7")]
    pub duration_micros: u64,
    #[prost(message, optional, tag = "8")]
    pub inputs: Option<Inputs>,
    #[prost(message, repeated, tag = "10")]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub(super) struct Inputs {
    #[prost(bytes = "bytes", tag = "1")]
    pub values: Bytes,
}

#[derive(Message)]
pub(super) struct Attribute {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
    #[prost(
        oneof = "Value",
        tags = "3, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29"
    )]
    pub value: Option<Value>,
}

#[derive(Oneof)]
pub(super) enum Value {
    #[prost(double, tag = "3")]
    Double(f64),
    #[prost(int32, tag = "7")]
    Int32(i32),
    #[prost(int64, tag = "9")]
    Int64(i64),
    #[prost(uint32, tag = "11")]
    Uint32(u32),
    #[prost(uint64, tag = "13")]
    Uint64(u64),
    #[prost(sint32, tag = "15")]
    Sint32(i32),
    #[prost(sint64, tag = "17")]
    Sint64(i64),
    #[prost(fixed32, tag = "19")]
    Fixed32(u32),
    #[prost(fixed64, tag = "21")]
    Fixed64(u64),
    #[prost(sfixed32, tag = "23")]
    Sfixed32(i32),
    #[prost(sfixed64, tag = "25")]
    Sfixed64(i64),
    #[prost(bool, tag = "27")]
    Bool(bool),
    #[prost(bytes = "bytes", tag = "29")]
    Text(Bytes),
}

impl Value {
    fn whole(&self) -> Option<u64> {
        match *self {
            Self::Int32(number) | Self::Sint32(number) | Self::Sfixed32(number) => {
                number.try_into().ok()
            }
            Self::Int64(number) | Self::Sint64(number) | Self::Sfixed64(number) => {
                number.try_into().ok()
            }
            Self::Uint32(number) | Self::Fixed32(number) => Some(number.into()),
            Self::Uint64(number) | Self::Fixed64(number) => Some(number),
            Self::Double(number) => (number >= 0.0).then_some(number as u64),
            Self::Bool(flag) => Some(flag.into()),
            Self::Text(_) => None,
        }
    }
}

impl Node {
    fn attribute(&self, name: &str) -> Option<&Value> {
        let mut attributes = self.attributes.iter();
        attributes
            .find(|attribute| attribute.name == name)?
            .value
            .as_ref()
    }

    /// An attribute that is a whole number of any kind, if the node has it.
    pub fn number<T: TryFrom<u64>>(&self, name: &str) -> Result<Option<T>, String> {
        let convert = |value: &Value| {
            let number = value.whole().and_then(|number| number.try_into().ok());
            number.ok_or_else(|| format!("its `{name}` is not a number that can be used"))
        };
        self.attribute(name).map(convert).transpose()
    }

    /// The name of its process group, which is empty if it has none.
    pub fn group_name(&self) -> String {
        match self.attribute("pg_name") {
            Some(Value::Text(name)) => String::from_utf8_lossy(name).into_owned(),
            other => other
                .and_then(Value::whole)
                .map_or(String::new(), |number| number.to_string()),
        }
    }
}
