//! GOAL in the binary form that LogGOPSim's `txt2bin` writes: little-endian, and without padding.

use super::{Schedule, Statement, Verb, check_ranks};
use crate::input::{Binary, InputError};
use paceline_models::program::{Cycle, GraphBuilder};
use std::ops::Range;

const MAGIC: u64 = 4_223;
/// A simulator that uses a file up marks it so.
const SPOILT: u64 = 2_342;
const RECORD_BYTES: usize = 39;

pub(super) fn recognises(file: &Binary) -> bool {
    let mut magics = [MAGIC, SPOILT].map(u64::to_le_bytes).into_iter();
    magics.any(|magic| file.bytes.starts_with(&magic))
}

/// Reads a stretch of a file.
struct Cursor<'a> {
    file: &'a Binary,
    rest: Range<usize>,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize, what: &str) -> Result<Self, InputError> {
        if count > self.rest.len() {
            let message = format!(
                "{what} would take {count} bytes, and only {} are left for it",
                self.rest.len()
            );
            return Err(self.file.error_at(self.rest.start, message));
        }
        self.rest.start += count;
        Ok(Self {
            file: self.file,
            rest: self.rest.start - count..self.rest.start,
        })
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], InputError> {
        let first = self.take(N, "a number")?.rest.start;
        Ok(std::array::from_fn(|index| self.file.bytes[first + index]))
    }

    fn u8(&mut self) -> Result<u8, InputError> {
        self.array().map(u8::from_le_bytes)
    }

    fn u32(&mut self) -> Result<u32, InputError> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64, InputError> {
        self.array().map(u64::from_le_bytes)
    }
}

pub(super) fn read(file: &Binary, hosts: u32) -> Result<Schedule, InputError> {
    let mut cursor = Cursor {
        file,
        rest: 0..file.bytes.len(),
    };
    if cursor.u64()? == SPOILT {
        return Err(file.error_at(
            0,
            "a simulator has marked this file as used up; make it again with `txt2bin`",
        ));
    }
    // The index counts from here.
    let base = cursor.rest.start;
    let ranks = cursor.u32()?;
    check_ranks(ranks, hosts).map_err(|message| file.error_at(base, message))?;
    cursor.take(2, "the highest cpu and nic")?;
    let mut index = cursor.take(16 * ranks as usize, "the index of ranks")?;
    let mut unclaimed = cursor.rest.len();
    let mut schedule = Schedule::default();
    for rank in 0..ranks {
        let entry = index.rest.start;
        let rest =
            base.saturating_add(index.u64()? as usize)..base.saturating_add(index.u64()? as usize);
        if rest.end > file.bytes.len() || rest.len() > unclaimed {
            let message = format!(
                "the index gives rank {rank} more bytes than the file has; it may be cut off"
            );
            return Err(file.error_at(entry, message));
        }
        unclaimed -= rest.len();
        read_rank(Cursor { file, rest }, ranks, &mut schedule)?;
    }
    Ok(schedule)
}

fn read_rank(mut cursor: Cursor, ranks: u32, schedule: &mut Schedule) -> Result<(), InputError> {
    let file = cursor.file;
    let operations = cursor.u32()?;
    let roots = cursor.u32()?;
    cursor.take(4 * roots as usize, "the list of roots")?;
    let mut records = cursor.take(RECORD_BYTES * operations as usize, "a rank's operations")?;
    let first_record = records.rest.start;
    let (appendix, _) = file.bytes[cursor.rest].as_chunks();
    let mut unclaimed = appendix.len();
    let mut graph = GraphBuilder::default();
    for earlier in 0..operations {
        let offset = records.rest.start;
        let refuse = |message: &str| file.error_at(offset, message);
        let statement = read_statement(&mut records)?;
        let added = schedule.add(statement, ranks, earlier.into(), &mut graph);
        added.map_err(|message| refuse(&message))?;
        for depend in [GraphBuilder::after_end, GraphBuilder::after_start] {
            let count = records.u32()? as usize;
            let first = records.u32()? as usize;
            let list = appendix
                .get(first..first + count)
                .filter(|_| count <= unclaimed);
            let list = list.or((count == 0).then_some(&[]));
            let list =
                list.ok_or_else(|| refuse("its dependencies lie outside its rank's list of them"))?;
            unclaimed -= count;
            for later in list.iter().copied().map(u32::from_le_bytes) {
                if later >= operations {
                    return Err(refuse(
                        "it is awaited by an operation that its rank does not have",
                    ));
                }
                depend(&mut graph, later, earlier);
            }
        }
    }
    let at_its_record =
        |cycle: Cycle| file.error_at(first_record + RECORD_BYTES * cycle.0 as usize, cycle);
    schedule
        .graphs
        .push(graph.finish("operation").map_err(at_its_record)?);
    Ok(())
}

fn read_statement(record: &mut Cursor) -> Result<Statement, InputError> {
    // The number of its prerequisites follows from the others' lists.
    record.u32()?;
    let offset = record.rest.start;
    let verb = match record.u8()? {
        1 => Verb::Send,
        2 => Verb::Receive,
        3 => Verb::Compute,
        kind => {
            let message = format!(
                "an operation of kind {kind} is no send, receive or compute; LogGOPSim2's files are not read"
            );
            return Err(record.file.error_at(offset, message));
        }
    };
    Ok(Statement {
        verb,
        peer: record.u32()?,
        amount: record.u64()?,
        tag: record.u32()?,
        cpu: record.u8()?,
        nic: record.u8()?,
    })
}
