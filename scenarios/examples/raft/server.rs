//! Raft's leader election (Ongaro, "Consensus: Bridging Theory and Practice"). No log is replicated.

use paceline::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

const ELECTION: Timer = Timer(0);
const HEARTBEAT: Timer = Timer(1);
const MESSAGE_SIZE: Bytes = Bytes(64);

#[message]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rpc {
    RequestVote {
        log_length: u64,
    },
    Vote,
    Heartbeat,
    /// Tells a sender that is behind of the present term.
    Refusal,
}

/// What a server has on its disk.
#[derive(Default)]
pub struct Durable {
    pub term: u64,
    pub voted_for: Option<NodeId>,
    pub log_length: u64,
    /// Each term that it has led. The protocol has no use for this; the safety check does.
    pub led: Vec<u64>,
}

#[derive(Default)]
pub enum Role {
    #[default]
    Follower,
    Candidate(BTreeSet<NodeId>),
    Leader,
}

/// A server of a Raft cluster, which is its group of nodes.
#[params]
pub struct Server {
    /// The least and the most that a server waits for a leader before it stands for election.
    pub timeout: [Time; 2],
    #[serde(skip)]
    pub durable: Durable,
    #[serde(skip)]
    pub role: Role,
    /// When it first heard from the leader of each term.
    #[serde(skip)]
    pub followed: BTreeMap<u64, Time>,
}

impl Server {
    fn wait_for_leader(&self, cx: &mut Context<Self>) {
        let timeout = cx.rng().between(self.timeout[0], self.timeout[1]);
        cx.set_timer(ELECTION, timeout);
    }

    fn tell_all(&self, rpc: Rpc, cx: &mut Context<Self>) {
        let own = cx.id();
        for peer in cx.group().iter().filter(|&peer| peer != own) {
            cx.send_to(peer, (self.durable.term, rpc), MESSAGE_SIZE);
        }
    }

    fn beat(&self, cx: &mut Context<Self>) {
        self.tell_all(Rpc::Heartbeat, cx);
        cx.set_timer(HEARTBEAT, self.timeout[0] / 2);
    }

    fn count_vote(&mut self, voter: NodeId, cx: &mut Context<Self>) {
        let Role::Candidate(votes) = &mut self.role else {
            return;
        };
        votes.insert(voter);
        if 2 * votes.len() > cx.group().count as usize {
            self.role = Role::Leader;
            self.durable.led.push(self.durable.term);
            cx.log(format_args!("leads term {}", self.durable.term));
            cx.count("leaders", 1);
            cx.cancel_timer(ELECTION);
            self.beat(cx);
        }
    }
}

impl Node for Server {
    /// The sender's term, and what it says.
    type Message = (u64, Rpc);

    fn on_start(&mut self, cx: &mut Context<Self>) {
        if matches!(self.role, Role::Leader) {
            self.beat(cx)
        } else {
            self.wait_for_leader(cx)
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        if timer == HEARTBEAT {
            return self.beat(cx);
        }
        self.durable.term += 1;
        self.durable.voted_for = Some(cx.id());
        self.role = Role::Candidate(BTreeSet::new());
        cx.count("elections", 1);
        cx.plot("term", self.durable.term);
        self.wait_for_leader(cx);
        self.tell_all(
            Rpc::RequestVote {
                log_length: self.durable.log_length,
            },
            cx,
        );
        self.count_vote(cx.id(), cx);
    }

    fn on_message(&mut self, (term, rpc): (u64, Rpc), cx: &mut Context<Self>) {
        let sender = cx.sender();
        if term < self.durable.term {
            return cx.send_to(sender, (self.durable.term, Rpc::Refusal), MESSAGE_SIZE);
        }
        if term > self.durable.term {
            self.durable.term = term;
            self.durable.voted_for = None;
            if matches!(std::mem::take(&mut self.role), Role::Leader) {
                cx.cancel_timer(HEARTBEAT);
                self.wait_for_leader(cx);
            }
        }
        match rpc {
            Rpc::RequestVote { log_length } => {
                if log_length >= self.durable.log_length
                    && *self.durable.voted_for.get_or_insert(sender) == sender
                {
                    self.wait_for_leader(cx);
                    cx.send_to(sender, (term, Rpc::Vote), MESSAGE_SIZE);
                }
            }
            Rpc::Vote => self.count_vote(sender, cx),
            Rpc::Heartbeat if matches!(self.role, Role::Leader) => {
                cx.fail(format!("term {term} has two leaders"))
            }
            Rpc::Heartbeat => {
                self.role = Role::Follower;
                self.followed.entry(term).or_insert(cx.now());
                self.wait_for_leader(cx);
            }
            Rpc::Refusal => {}
        }
    }

    fn recover(&mut self, crashed: Self) {
        self.durable = crashed.durable;
    }

    fn check(&self) -> Result<(), Invalid> {
        let [least, most] = self.timeout;
        Invalid::unless(
            Time::ZERO < least && least <= most,
            "timeout",
            "be two times above zero, the shorter first",
        )
    }
}
