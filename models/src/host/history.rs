//! The numbers of the series and levels that hosts and solvers keep in a run's history.

use super::plan::Plan;

/// Of a job with more ranks than this, every second or third and so on is kept.
const MOST_RANKS: u32 = 128;

/// What is sampled of each traffic.
#[derive(Clone, Copy)]
pub(crate) enum Sampled {
    Delivered,
    Latency,
    Rtt,
}

impl Sampled {
    const COUNT: u32 = 3;

    #[inline]
    pub fn series(self, group: u32) -> u32 {
        Self::COUNT * group + self as u32
    }
}

/// Level number `group` is the payload a second that a traffic gets at flow level. The ranks' levels follow.
impl Plan {
    /// The ranks of a traffic that are kept, each with its level of compute. That of exposed communication is the next.
    pub fn kept_ranks(&self, group: u32) -> impl Iterator<Item = (u32, u32)> + Clone {
        let traffic = &self.groups[group as usize];
        let ranks = traffic.job.as_ref().map_or(0, |job| job.ranks());
        // An odd stride meets every place in a server, and in a group of tensor parallelism.
        let stride = ranks.div_ceil(MOST_RANKS) | 1;
        let first = self.groups.len() as u32 + 2 * traffic.first_rank;
        (0..ranks)
            .step_by(stride as usize)
            .map(move |rank| (rank, first + 2 * rank))
    }

    pub fn history_series(&self) -> u32 {
        let groups = 0..self.groups.len() as u32;
        groups
            .map(|group| Sampled::COUNT + 2 * self.kept_ranks(group).count() as u32)
            .sum()
    }
}
