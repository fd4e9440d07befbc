//! The marking thresholds that DCTCP gets in a scenario which sets up no marks.

use crate::language::{Experiment, Setup};
use paceline_core::network::{Discipline, Fifo, Link};
use paceline_core::units::{Amount, Bytes, Rate, Time};
use paceline_models::switch::SharedBuffer;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// In packets. The DCTCP paper has 20 at 1Gbps and 65 at 10Gbps, and the HPCC repository 200 at 100Gbps.
/// On a long path it is a seventh of what fills that (RFC 8257 section 3.1).
fn threshold(rate: Rate, rtt: Time, packet: Bytes) -> u64 {
    let gbps = rate.as_bps() as f64 / 1e9;
    let usual = 1_500.0 * (6.5 * gbps).clamp(20.0, 65.0).max(2.0 * gbps);
    (usual as u64)
        .max(rate.bytes_in(rtt).0 / 7)
        .div_ceil(packet.0)
        .max(4)
}

/// Gives a threshold to each FIFO of a node that forwards. `packet` is the size of a full packet.
pub(super) fn assume(experiment: &mut Experiment, packet: Bytes, setup: &Setup) {
    let network = &mut experiment.network;
    let installed = &experiment.installed;
    let rtt = installed.longest_rtt(packet);
    let mut replacements = BTreeMap::new();
    let mut thresholds = BTreeSet::new();
    let mut others = 0;
    for (link, side) in network.topology().directions() {
        let node = network.topology().ends(link, side).0;
        let settings = network.topology().link(link, side);
        if !installed.map().role(node).forwards() {
            continue;
        }
        let Some(Fifo { limit, .. }) = settings.queue.fifo() else {
            others += 1;
            continue;
        };
        // The map keeps each old link alive, so no address comes twice.
        let replacement = replacements
            .entry(Arc::as_ptr(settings))
            .or_insert_with(|| {
                let room = match (&settings.queue, network.buffer::<SharedBuffer>(node)) {
                    (Discipline::OpenFifo(_), Some(buffer)) => Bytes(buffer.size.0 / 4),
                    _ => limit.in_bytes(packet),
                };
                let packets = threshold(settings.wire.capacity.mean_rate(), rtt, packet)
                    .min(room.0 / packet.0 / 2);
                thresholds.insert(packets);
                let ecn = Some(Amount::Packets(packets));
                let is_open = matches!(settings.queue, Discipline::OpenFifo(_));
                let queue = if is_open {
                    Discipline::OpenFifo(ecn)
                } else {
                    Fifo { limit, ecn }.into()
                };
                Arc::new(Link::clone(settings).with_queue(queue))
            });
        network.replace_link(link, side, replacement.clone());
    }
    if let Some((least, most)) = thresholds.first().zip(thresholds.last()) {
        let length = if least == most {
            format!("{most} packets")
        } else {
            format!("{least} to {most} packets, by their rates")
        };
        setup.assume(format!(
            "switches mark above {length}, as DCTCP needs; a queue's `ecn` sets that"
        ));
    }
    if others > 0 {
        setup.note("DCTCP needs marks at short queues, and some are not set to give them: add their `ecn` or `ce_threshold`");
    }
}
