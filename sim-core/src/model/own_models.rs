//! The models that one process runs, just before they are put on its engines.

use crate::model::{AnyNode, Node};
use crate::units::NodeId;

/// Work on the models that waits until it is known which of them this process runs.
pub(crate) type Completion = Box<dyn FnOnce(&mut OwnModels) + Send>;

/// The models of the nodes that this process runs.
pub struct OwnModels(Vec<Option<Box<dyn AnyNode>>>);

impl OwnModels {
    /// Drops those of other processes.
    pub(crate) fn new(models: Vec<Box<dyn AnyNode>>, is_own: &[bool]) -> Self {
        let keep = |(model, &is_own): (_, &bool)| is_own.then_some(model);
        Self(models.into_iter().zip(is_own).map(keep).collect())
    }

    /// A node's model, if it is an `N` and runs here.
    pub fn get_mut<N: Node>(&mut self, node: NodeId) -> Option<&mut N> {
        self.0[node.index()].as_mut()?.downcast_mut()
    }

    pub(crate) fn into_nodes(self) -> impl Iterator<Item = (NodeId, Box<dyn AnyNode>)> {
        (0..)
            .zip(self.0)
            .filter_map(|(node, model)| Some((NodeId(node), model?)))
    }
}
