//! What a model of a node implements, what it can do, and how models make up a [`Network`].

pub(crate) mod context;
pub(crate) mod network;
pub(crate) mod node;
pub(crate) mod own_models;
pub(crate) mod state;
pub(crate) mod transit;

pub use context::{Context, Held};
pub use network::{Network, NetworkError};
pub use node::{AnyNode, Node, Stamped};
pub use own_models::OwnModels;

pub use crate::port::{
    Admission, AnyBufferPolicy, Arrival, BufferModel, BufferPolicy, Departure, Ingress,
};
