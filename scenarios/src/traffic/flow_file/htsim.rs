//! htsim's connection matrices.

use super::{Maker, messages};
use crate::input::columns::{decimal, lines, whole};
use crate::input::{InputError, Source};
use crate::language::traffic_setup::TrafficSetup;
use paceline_core::units::{Bytes, Time};
use paceline_models::workload::{Flow, Milestone, Waiter};
use std::collections::BTreeMap;

type Ids = Vec<Option<u64>>;

#[derive(Clone, Copy)]
enum Kind {
    /// The n-th activation starts the n-th flow.
    Multishot,
    /// So many activations start all flows.
    After(u64),
}

#[derive(Default)]
struct Trigger<'a> {
    kind: Option<Kind>,
    /// Where it is first named.
    named: &'a str,
    causes: Vec<(usize, Milestone)>,
    waiters: Vec<usize>,
}

struct Matrix<'a> {
    maker: &'a Maker<'a>,
    source: &'a Source,
    start_unit: Option<Time>,
    flows: Vec<Flow>,
    triggers: BTreeMap<u64, Trigger<'a>>,
    /// Each flow's id, and whether any is a message that may share its connection.
    ids: Ids,
    has_messages: bool,
    /// How many flows have a word that nothing here stands for.
    with_extras: usize,
}

impl<'a> Matrix<'a> {
    fn trigger(&mut self, word: &'a str) -> Result<&mut Trigger<'a>, InputError> {
        let id = whole(self.source, word, "a trigger's id")?;
        Ok(self.triggers.entry(id).or_insert_with(|| Trigger {
            named: word,
            ..Trigger::default()
        }))
    }

    fn start(&self, word: &str) -> Result<Time, InputError> {
        let count = decimal(self.source, word, "a start")?;
        let advice = "htsim's programs differ in the unit of `start`: add `start_unit: 1ps` as in NDP, \
                      or `start_unit: 1us` as in Swift, and in the UEC, EQDS and RoCE of uet-htsim";
        let unit = self
            .start_unit
            .or((count == 0.0).then_some(Time::ZERO))
            .ok_or_else(|| self.source.error(word, advice))?;
        Some(unit.scale(count))
            .filter(|&time| time != Time::NEVER)
            .ok_or_else(|| self.source.error(word, "this start is beyond 213 days"))
    }

    fn connection(
        &mut self,
        (from, to): (&str, &str),
        words: &[&'a str],
    ) -> Result<(), InputError> {
        let source = self.source;
        let index = self.flows.len();
        let mut flow = self.maker.flow(from, to)?;
        let mut words = words.iter().copied();
        let mut id = None;
        let mut has_start = false;
        let mut has_extras = false;
        while let Some(word) = words.next() {
            let mut value = || {
                words
                    .next()
                    .ok_or_else(|| source.error(word, format!("`{word}` needs a value")))
            };
            let key = word.to_lowercase();
            match &*key {
                "id" => id = Some(whole(source, value()?, "a flow's id")?),
                "start" => flow.start = self.start(value()?)?,
                "size" => {
                    flow.size =
                        Some(Bytes(whole(source, value()?, "a size")?)).filter(|size| size.0 > 0)
                }
                "trigger" => self.trigger(value()?)?.waiters.push(index),
                "send_done_trigger" => self
                    .trigger(value()?)?
                    .causes
                    .push((index, Milestone::Sent)),
                "recv_done_trigger" => self
                    .trigger(value()?)?
                    .causes
                    .push((index, Milestone::Received)),
                "prio" => _ = value()?,
                // Some writers put a number after it.
                "msg" => {
                    _ = words
                        .clone()
                        .next()
                        .filter(|next| next.parse::<u64>().is_ok())
                        .and_then(|_| words.next())
                }
                "addon" => {}
                _ => {
                    return Err(
                        source.error(word, format!("unknown word `{word:.40}` in a connection"))
                    );
                }
            }
            has_start |= matches!(&*key, "start" | "trigger");
            has_extras |= matches!(&*key, "prio" | "addon");
            self.has_messages |= key == "msg";
        }
        self.with_extras += usize::from(has_extras);
        self.flows.push(flow);
        self.ids.push(id);
        if has_start {
            Ok(())
        } else {
            Err(source.error(from, "a connection needs a `start` or a `trigger`"))
        }
    }

    fn definition(&mut self, words: &[&'a str]) -> Result<(), InputError> {
        let lower = Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
        let kind = match Vec::from_iter(lower.iter().map(String::as_str))[1..] {
            ["id", _, "oneshot"] => Kind::After(1),
            ["id", _, "multishot"] => Kind::Multishot,
            ["id", _, "barrier", "count", _] => {
                Kind::After(whole(self.source, words[5], "a count")?)
            }
            _ => {
                return Err(self.source.error(
                    words[0],
                    "expected `trigger id N`, and then `oneshot`, `multishot` or `barrier count N`",
                ));
            }
        };
        match self.trigger(words[2])?.kind.replace(kind) {
            Some(_) => Err(self.source.error(words[2], "this trigger is defined twice")),
            None => Ok(()),
        }
    }
}

/// The flows, and their ids if they are messages on connections.
pub(super) fn read(
    maker: &Maker,
    start_unit: Option<Time>,
    setup: &mut TrafficSetup,
) -> Result<(Vec<Flow>, Option<Ids>), InputError> {
    let source = maker.source;
    let mut declared = BTreeMap::new();
    let mut matrix = Matrix {
        maker,
        source,
        start_unit,
        flows: Vec::new(),
        triggers: BTreeMap::new(),
        ids: Vec::new(),
        has_messages: false,
        with_extras: 0,
    };
    for words in lines(source) {
        match (words[0].split_once("->"), &*words[0].to_lowercase(), &words[1..]) {
            (Some(ends), _, rest) => matrix.connection(ends, rest)?,
            (_, "trigger", _) => matrix.definition(&words)?,
            (_, "failure", _) => return Err(source.error(words[0], "failures are numbered in htsim's own fat tree: give them under `events`")),
            (_, header @ ("nodes" | "connections" | "triggers" | "failures"), &[count]) => {
                declared.insert(header.to_owned(), (whole(source, count, "a count")?, count));
            }
            _ => return Err(source.error(words[0], "expected a header such as `Nodes 16`, a connection such as `0->1 start 0 size 1000`, or a trigger")),
        }
    }
    let defined = matrix
        .triggers
        .values()
        .filter(|trigger| trigger.kind.is_some())
        .count();
    for (what, found) in [
        ("connections", matrix.flows.len()),
        ("triggers", defined),
        ("failures", 0),
    ] {
        if let Some(&(count, word)) = declared
            .get(what)
            .filter(|declared| declared.0 != found as u64)
        {
            return Err(source.error(
                word,
                format!("the file declares {count} {what}, and has {found}"),
            ));
        }
    }
    if let Some(&(count, word)) = declared
        .get("nodes")
        .filter(|declared| declared.0 > maker.hosts.len() as u64)
    {
        return Err(source.error(
            word,
            format!(
                "the file is for {count} hosts, and the network has {}",
                maker.hosts.len()
            ),
        ));
    }
    let cause = |(flow, milestone), setup: &TrafficSetup| match matrix.has_messages {
        true => (messages::actor(flow, milestone, setup), Milestone::Sent),
        false => (setup.first_flow() + flow, milestone),
    };
    for Trigger {
        kind,
        named,
        causes,
        waiters,
    } in matrix.triggers.into_values()
    {
        let kind =
            kind.ok_or_else(|| source.error(named, format!("trigger {named} is never defined")))?;
        let needs = |position: usize| {
            if let Kind::After(count) = kind {
                count
            } else {
                position as u64 + 1
            }
        };
        if let Some(needed) = waiters
            .len()
            .checked_sub(1)
            .map(needs)
            .filter(|&needed| needed > causes.len() as u64)
        {
            let message = format!(
                "trigger {named} must be activated {needed} times for its flows to start, and {} flows activate it",
                causes.len()
            );
            return Err(source.error(named, message));
        }
        let waiter = |(position, flow): (usize, usize)| Waiter {
            needs: Some(needs(position) as u32),
            ..Waiter::new(cause((flow, Milestone::Sent), setup).0)
        };
        let waiters = Vec::from_iter(waiters.into_iter().enumerate().map(waiter));
        let causes = Vec::from_iter(causes.into_iter().map(|reached| cause(reached, setup)));
        setup.waits().add(causes, waiters);
    }
    setup.blueprint.note(
        matrix.with_extras,
        "connection",
        "with `prio` or `addon`, each taken as a plain flow",
    );
    Ok((matrix.flows, matrix.has_messages.then_some(matrix.ids)))
}
