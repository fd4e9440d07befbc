//! Listed messages that share connections, as a job in which each message has a rank at either end.

use crate::input::Fault;
use crate::traffic::TrafficSetup;
use paceline_core::units::{Bytes, Time};
use paceline_models::program::{Operation, Report, Sequence, Step};
use paceline_models::workload::{Flow, Job, Milestone, Waits};
use std::collections::BTreeMap;

/// The number by which waits know the rank that reaches a message's milestone when it finishes.
pub(super) fn actor(message: usize, milestone: Milestone, setup: &TrafficSetup) -> usize {
    Waits::rank(setup.first_rank + 2 * message + usize::from(milestone == Milestone::Received))
}

/// The connections for messages, of which those between the same hosts that have the same id share one.
pub(super) fn connections(
    messages: Vec<Flow>,
    ids: &[Option<u64>],
    setup: &mut TrafficSetup,
) -> Result<Vec<Flow>, Fault> {
    let mut counts = BTreeMap::new();
    let mut numbers = BTreeMap::new();
    let mut programs = Vec::new();
    for ((message, id), index) in messages.iter().zip(ids).zip(0..) {
        if message.stop != Time::NEVER || message.size.is_none() {
            return Err("where a file has `msg`, every connection needs a size, and the traffic can have no `stop`".into());
        }
        let pair = (message.from, message.to);
        let number = *numbers.entry((pair, id.ok_or(index))).or_insert_with(|| {
            let count = counts.entry(pair).or_insert(0u32);
            *count += 1;
            *count - 1
        });
        let send = Operation::Send {
            to: 2 * index + 1,
            size: message.size.unwrap_or(Bytes(1)),
            tag: 0,
            connection: number
                .try_into()
                .map_err(|_| "two hosts can have at most 65536 connections with `msg`")?,
        };
        programs.push([Operation::Delay(message.start), send]);
        programs.push([Operation::Delay(Time::ZERO), Operation::receive(2 * index)]);
    }
    let hosts = messages
        .iter()
        .flat_map(|message| [message.from, message.to]);
    let program = move |rank: u32, _| Sequence::boxed(programs[rank as usize].map(Step::Run));
    let mut job = Job::new(hosts.collect(), program, messages[0].transport.clone());
    job.groups.clear();
    job.class = messages[0].class;
    job.library.pxn = false;
    job.report = Report::Nothing;
    setup.job(job)
}
