//! Packets that a node holds outside its queues, for which the buffer may still pause their senders.

use super::{Admission, Buffer, Ingress};
use crate::events::kernel::Kernel;
use crate::port::PortState;
use crate::units::Bytes;

impl Buffer {
    /// Offers a held packet to the policy, and says whether that has charged it.
    pub fn charge_held(
        &mut self,
        size: Bytes,
        ingress: Ingress,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) -> bool {
        let admission = self.policy.0.hold(size, ingress);
        if admission == Admission::ChargedAndPaused {
            self.queues.pause(ingress, ports, kernel);
            self.queues.arrange_wake(kernel);
        }
        admission != Admission::Uncharged
    }

    /// Gives back the room of such a packet.
    pub fn release_held(
        &mut self,
        size: Bytes,
        ingress: Ingress,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        self.catch_up(kernel.now, ports, kernel);
        if self.policy.0.release(size, Some(ingress)) {
            self.queues.resume(ingress, kernel.now, ports, kernel);
            self.queues.arrange_wake(kernel);
        }
    }
}
