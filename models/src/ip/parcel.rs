//! An application's message in a form that a packet can carry, whatever its type.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::any::type_name;
use std::borrow::Cow;

/// An application's message, serialized. Its size on the wire is the one that its sender gave.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    kind: Cow<'static, str>,
    bytes: Vec<u8>,
}

impl Parcel {
    pub(crate) fn wrap<M: Serialize>(message: &M) -> Result<Self, String> {
        Ok(Self {
            kind: type_name::<M>().into(),
            bytes: postcard::to_vec(message).map_err(|error| error.to_string())?,
        })
    }

    pub(crate) fn open<M: DeserializeOwned>(&self) -> Result<M, String> {
        if self.kind != type_name::<M>() {
            return Err(format!(
                "it is a {} and not a {}",
                self.kind,
                type_name::<M>()
            ));
        }
        postcard::from_bytes(&self.bytes).map_err(|error| error.to_string())
    }
}
