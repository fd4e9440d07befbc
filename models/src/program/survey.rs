//! Goes through a job's programs before the run, to check them and to find their connections.

use super::connections::{Bundle, Channel};
use super::plan::{JobPlan, describe, refusal};
use super::schedule::lanes;
use super::{Algorithm, Collective, Operation, Primitive};
use std::collections::BTreeSet;

/// Which of a job's settings its programs have use for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Whether any collective has the chosen algorithm.
    pub algorithm: bool,
    /// Whether anything is passed on in chunks.
    pub chunks: bool,
    /// Whether any collective has rings or trees.
    pub channels: bool,
    /// Whether any rank has NVLink.
    pub nvlink: bool,
    /// The kinds of its communication, as a bit for each.
    pub(crate) purposes: u8,
}

struct Survey<'a> {
    plan: &'a JobPlan,
    bundles: BTreeSet<Bundle>,
    most_bundles: u64,
    widest_server: u64,
    uneven_rings: BTreeSet<u32>,
    usage: Usage,
}

/// Fills in a plan's bundles and usage.
pub(crate) fn survey(plan: &mut JobPlan, most_flows: u64) -> Result<(), String> {
    for layout in &plan.layouts {
        if let Some(rank) = layout.repeated_rank() {
            return Err(format!("a group has rank {rank} twice"));
        }
        if !layout.group.shares.fit(layout.group.ranks.len()) {
            return Err("a group's shares are for another number of ranks".into());
        }
    }
    let mut survey = Survey {
        plan,
        bundles: BTreeSet::new(),
        most_bundles: most_flows / u64::from(plan.library.connections),
        widest_server: plan.relays.widest_server().into(),
        uneven_rings: BTreeSet::new(),
        usage: plan.usage,
    };
    for rank in 0..plan.ranks() {
        survey.go_through(rank)?;
    }
    let Survey {
        bundles,
        usage,
        uneven_rings,
        ..
    } = survey;
    plan.uneven_rings = uneven_rings.into_iter().collect();
    plan.bundles = bundles.into_iter().collect();
    plan.usage = usage;
    Ok(())
}

impl Survey<'_> {
    fn go_through(&mut self, rank: u32) -> Result<(), String> {
        let mut program = self.plan.programs.for_survey(rank);
        let mut known = BTreeSet::new();
        let mut known_sends = BTreeSet::new();
        while let Some((number, operation)) = program.next_ready() {
            self.plan.check(rank, &operation).map_err(|cause| {
                refusal(rank, &describe(&operation, program.origin(number)), &cause)
            })?;
            if let Some(purpose) = self.plan.purpose_of(&operation) {
                self.usage.purposes |= 1 << purpose as u8;
            }
            match operation {
                Operation::Send { to, connection, .. } if known_sends.insert((to, connection)) => {
                    self.connect(rank, to, Channel::Messages(connection))?
                }
                Operation::Collective(call)
                    if known.insert((call.group, call.primitive, call.root)) =>
                {
                    self.connect_for(rank, call)?
                }
                _ => {}
            }
            program.on_finished(number);
        }
        Ok(())
    }

    fn connect_for(&mut self, rank: u32, collective: Collective) -> Result<(), String> {
        let plan = self.plan;
        let layout = &plan.layouts[collective.group as usize];
        let algorithm = plan.library.algorithm_for(collective.primitive);
        self.usage.algorithm |= Some(algorithm) == plan.library.algorithm;
        if matches!(algorithm, Algorithm::Direct | Algorithm::Pairwise)
            && plan.hears_from_all(collective)
        {
            let size = u64::from(layout.size());
            self.expect(size * (size - 1) / self.widest_server)?;
        }
        self.usage.channels |= matches!(algorithm, Algorithm::Ring | Algorithm::Tree);
        self.usage.chunks |= algorithm == Algorithm::Tree
            || matches!(
                collective.primitive,
                Primitive::Broadcast | Primitive::Reduce
            );
        let member = layout.member(rank).expect("it has been checked");
        let lanes = lanes(collective, layout, &plan.library, member);
        for stage in lanes.iter().flatten() {
            let channel = Channel::Group(collective.group, stage.connection());
            for transfer in &stage.sends {
                let to = layout.group.ranks[transfer.to as usize];
                self.connect(rank, to, channel)?;
                let is_direct = plan.relays.between(rank, to).is_none()
                    && plan.bundle(rank, to, to, channel).is_some();
                if stage.ring.is_some() && !is_direct {
                    self.uneven_rings.insert(collective.group);
                }
            }
        }
        Ok(())
    }

    fn connect(&mut self, from: u32, to: u32, channel: Channel) -> Result<(), String> {
        let plan = self.plan;
        let via = plan.relays.between(from, to).unwrap_or(to);
        self.usage.chunks |= via != to;
        self.bundles.extend(plan.bundle(from, via, to, channel));
        self.bundles.extend(plan.bundle(via, to, to, channel));
        self.expect(self.bundles.len() as u64)
    }

    fn expect(&self, bundles: u64) -> Result<(), String> {
        if bundles <= self.most_bundles {
            return Ok(());
        }
        let most = self.most_bundles * u64::from(self.plan.library.connections);
        Err(format!(
            "this makes more connections than the limit of {most} flows allows"
        ))
    }
}
