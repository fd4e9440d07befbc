//! GOAL as text.

use super::{ANY, Schedule, Statement, Verb, check_ranks};
use crate::input::{InputError, Source};
use foldhash::HashMap;
use paceline_models::program::{Cycle, Graph, GraphBuilder};
use std::fmt::Display;
use std::sync::Arc;

struct Reader<'a> {
    source: &'a Source,
    text: &'a str,
    offset: usize,
    line: u64,
    ranks: u32,
    schedule: Schedule,
    /// The operations of the present rank. Nothing depends on the order of this map.
    labels: HashMap<&'a str, u32>,
    next_graph: GraphBuilder,
}

pub(super) fn read(source: &Source, hosts: u32) -> Result<Schedule, InputError> {
    let mut reader = Reader {
        source,
        text: source.text(),
        offset: 0,
        line: 1,
        ranks: 0,
        schedule: Schedule::default(),
        labels: HashMap::default(),
        next_graph: GraphBuilder::default(),
    };
    reader.skip_lines()?;
    reader.keyword("num_ranks")?;
    let count = reader.word();
    reader.ranks = reader.number(count, "the number of ranks")?;
    check_ranks(reader.ranks, hosts).map_err(|message| source.error(count, message))?;
    let mut graphs = vec![None; reader.ranks as usize];
    while reader.skip_lines()? {
        reader.keyword("rank")?;
        let word = reader.word();
        match graphs.get_mut(reader.number::<u32>(word, "a rank")? as usize) {
            Some(place @ None) => *place = Some(reader.block(word)?),
            Some(_) => return Err(source.error(word, "this rank has a block already")),
            None => {
                return Err(
                    source.error(word, format!("the schedule has only {count} ranks, from 0"))
                );
            }
        }
    }
    if let Some(rank) = graphs.iter().position(Option::is_none) {
        return Err(reader.error_here(format!("rank {rank} has no block; the file may be cut off")));
    }
    reader.schedule.graphs = graphs.into_iter().flatten().collect();
    Ok(reader.schedule)
}

impl<'a> Reader<'a> {
    fn error_here(&self, message: impl Display) -> InputError {
        self.source.error_at(self.offset, message)
    }

    fn expected(&self, word: &str, what: impl Display) -> InputError {
        let message = match word {
            "" => format!("expected {what}"),
            _ => format!("expected {what}, but found `{word:.40}`"),
        };
        self.source.error(word, message)
    }

    #[inline]
    fn take_while(&mut self, fits: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text.as_bytes()[self.offset..];
        let length = rest
            .iter()
            .position(|&byte| !fits(byte))
            .unwrap_or(rest.len());
        self.offset += length;
        &self.text[self.offset - length..self.offset]
    }

    /// The next byte on this line that is not a space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        self.text.as_bytes().get(self.offset).copied()
    }

    #[inline]
    fn takes(&mut self, symbol: u8) -> bool {
        let is_next = self.peek() == Some(symbol);
        self.offset += usize::from(is_next);
        is_next
    }

    /// The next word on this line, which may be empty.
    #[inline]
    fn word(&mut self) -> &'a str {
        self.peek();
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
    }

    /// Goes past white space and comments, and says whether anything follows.
    fn skip_lines(&mut self) -> Result<bool, InputError> {
        while let Some(next) = self.peek() {
            let rest = &self.text[self.offset..];
            let skipped = match next {
                b'\n' => &rest[..1],
                b'/' if rest.starts_with("//") => rest.split('\n').next().unwrap_or(rest),
                b'/' if rest.starts_with("/*") => match rest[2..].find("*/") {
                    Some(end) => &rest[..end + 4],
                    None => return Err(self.error_here("this comment is never closed")),
                },
                _ => return Ok(true),
            };
            self.offset += skipped.len();
            self.line += skipped.bytes().filter(|&byte| byte == b'\n').count() as u64;
        }
        Ok(false)
    }

    fn keyword(&mut self, keyword: &str) -> Result<(), InputError> {
        match self.word() {
            word if word.eq_ignore_ascii_case(keyword) => Ok(()),
            word => Err(self.expected(word, format_args!("`{keyword}`"))),
        }
    }

    fn number<T: std::str::FromStr>(&self, word: &str, what: &str) -> Result<T, InputError> {
        word.parse().map_err(|_| self.expected(word, what))
    }

    fn number_or_any(&mut self, what: &str) -> Result<u32, InputError> {
        match self.word() {
            "-1" => Ok(ANY),
            word => self.number(word, what),
        }
    }

    fn block(&mut self, rank: &str) -> Result<Arc<Graph>, InputError> {
        self.skip_lines()?;
        if !self.takes(b'{') {
            return Err(self.error_here("expected `{`"));
        }
        self.labels.clear();
        let mut graph = std::mem::take(&mut self.next_graph);
        while self.skip_lines()? {
            if self.takes(b'}') {
                self.next_graph = graph.of_same_size();
                let at_its_line =
                    |cycle: Cycle| self.source.error_on_line(cycle.0 as usize, 1, cycle);
                return graph.finish("line").map_err(at_its_line);
            }
            self.statement(&mut graph)?;
        }
        Err(self.error_here(format!(
            "the block of rank {rank} is never closed; the file may be cut off"
        )))
    }

    fn statement(&mut self, graph: &mut GraphBuilder) -> Result<(), InputError> {
        let first = self.word();
        if self.takes(b':') {
            let verb = self.word();
            let number = self.operation(verb, graph)?;
            return match self.labels.insert(first, number) {
                Some(_) => Err(self
                    .source
                    .error(first, "this rank has used this label before")),
                None => Ok(()),
            };
        }
        let after_first = self.offset;
        let second = self.word();
        let needs_end = second.eq_ignore_ascii_case("requires");
        if !needs_end && !second.eq_ignore_ascii_case("irequires") {
            self.offset = after_first;
            return self.operation(first, graph).map(drop);
        }
        let later = self.labelled(first)?;
        let third = self.word();
        match self.labelled(third)? {
            earlier if needs_end => graph.after_end(later, earlier),
            earlier => graph.after_start(later, earlier),
        }
        Ok(())
    }

    fn labelled(&self, label: &str) -> Result<u32, InputError> {
        let unknown = || self.expected(label, "the label of an operation above, in this rank");
        self.labels.get(label).copied().ok_or_else(unknown)
    }

    fn operation(&mut self, word: &str, graph: &mut GraphBuilder) -> Result<u32, InputError> {
        let verbs = [
            ("send", Verb::Send),
            ("recv", Verb::Receive),
            ("calc", Verb::Compute),
        ];
        let known = verbs.iter().find(|verb| word.eq_ignore_ascii_case(verb.0));
        let &(_, verb) = known
            .ok_or_else(|| self.expected(word, "`send`, `recv`, `calc`, a dependency or `}`"))?;
        let mut statement = Statement {
            verb,
            amount: 0,
            peer: 0,
            tag: 0,
            cpu: 0,
            nic: 0,
        };
        let amount = self.word();
        if verb == Verb::Compute {
            statement.amount = self.number(amount, "a whole number of nanoseconds")?;
        } else {
            let digits = amount
                .strip_suffix(['b', 'B'])
                .and_then(|digits| digits.parse().ok());
            statement.amount =
                digits.ok_or_else(|| self.expected(amount, "a size such as `4096b`"))?;
            self.keyword(if verb == Verb::Send { "to" } else { "from" })?;
            statement.peer = self.number_or_any("a rank")?;
        }
        self.options(&mut statement)?;
        let added = self.schedule.add(statement, self.ranks, self.line, graph);
        added.map_err(|message| self.source.error(word, message))
    }

    fn options(&mut self, statement: &mut Statement) -> Result<(), InputError> {
        while self.peek().is_some_and(|next| next.is_ascii_alphanumeric()) {
            let option = self.word();
            let is = |name: &str| option.eq_ignore_ascii_case(name);
            if is("tag") {
                statement.tag = self.number_or_any("a tag from 0 to 4294967294, or -1")?;
            } else if is("cpu") || is("nic") {
                let word = self.word();
                let place = if is("cpu") {
                    &mut statement.cpu
                } else {
                    &mut statement.nic
                };
                *place = self.number(word, "a number from 0 to 255")?;
            } else {
                return Err(self.expected(option, "`tag`, `cpu`, `nic` or the end of the line"));
            }
        }
        Ok(())
    }
}
