//! How a model says that one of its settings is wrong.

/// A setting that cannot be used. A scenario reports it at the place of its key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    /// The setting's name; empty if the fault is not one setting's.
    pub key: &'static str,
    /// What is wrong.
    pub message: String,
}

impl Invalid {
    /// An error about `key` unless `holds`. The message reads "`key` must " and then `must`.
    pub fn unless(holds: bool, key: &'static str, must: &str) -> Result<(), Self> {
        if holds {
            Ok(())
        } else {
            Err(Self {
                key,
                message: format!("`{key}` must {must}"),
            })
        }
    }
}
