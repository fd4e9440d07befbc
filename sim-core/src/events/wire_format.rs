//! Batches as bytes, for engines in different processes.
//!
//! A batch is written as runs of events with one type of message: the type's number, their count, and the events.

use crate::events::Batch;
use crate::events::event::{Event, Origin};
use crate::messages::Envelope;
use crate::units::{NodeId, Time};
use serde::{Serialize, de::DeserializeOwned};
use std::any::{Any, TypeId};
use std::error::Error;

/// An event's time, receiver, origin and envelope.
const HEADER_BYTES: usize = 24;

#[inline(always)]
fn write_header(event: &Event, bytes: &mut Vec<u8>) {
    let words = [
        event.time.as_picos(),
        u64::from(event.to.0) << 32 | u64::from(event.origin.0),
        event.envelope.word(),
    ];
    bytes.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
}

#[inline(always)]
fn take_bytes<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Unsendable> {
    let (first, rest) = bytes
        .split_first_chunk()
        .ok_or_else(|| Unsendable::because("it is cut short"))?;
    *bytes = rest;
    Ok(*first)
}

/// An event without its message.
#[inline(always)]
fn read_header(bytes: &mut &[u8]) -> Result<Event, Unsendable> {
    let header = take_bytes::<HEADER_BYTES>(bytes)?;
    let [time, address, envelope] =
        [0, 1, 2].map(|word| u64::from_le_bytes(header.as_chunks().0[word]));
    let to = NodeId((address >> 32) as u32);
    Ok(Event {
        envelope: Envelope::of_own(envelope as u32, (envelope >> 32) as u32),
        ..Event::bare(Time::from_picos(time), to, Origin(address as u32))
    })
}

/// Writes events for as long as they hold an `M`, and returns how many did. It takes their messages.
fn write_run<M: Serialize + 'static>(
    events: &mut [Event],
    bytes: &mut Vec<u8>,
) -> Result<usize, Unsendable> {
    for (index, event) in events.iter_mut().enumerate() {
        if !event.payload.holds::<M>() {
            return Ok(index);
        }
        write_header(event, bytes);
        postcard::to_extend(&event.payload.take::<M>(), bytes).map_err(Unsendable::because)?;
    }
    Ok(events.len())
}

fn read_run<M: DeserializeOwned + Send + 'static>(
    bytes: &mut &[u8],
    count: u32,
    batch: &mut Batch,
) -> Result<(), Unsendable> {
    let mut rest = *bytes;
    for _ in 0..count {
        let event = batch.push(read_header(&mut rest)?);
        // Postcard's own function for this is not inlined, and to copy a message out of its result stalls.
        let mut deserializer = postcard::Deserializer::from_bytes(rest);
        event
            .payload
            .fill(M::deserialize(&mut deserializer).map_err(Unsendable::because)?);
        rest = deserializer.finalize().map_err(Unsendable::because)?;
    }
    *bytes = rest;
    Ok(())
}

/// How a run of events with one type of message is written and read. Its loops are compiled for that type.
#[derive(Clone, Copy)]
pub(crate) struct Codec {
    pub message_type: TypeId,
    write: fn(&mut [Event], &mut Vec<u8>) -> Result<usize, Unsendable>,
    read: fn(&mut &[u8], u32, &mut Batch) -> Result<(), Unsendable>,
}

impl Codec {
    pub fn of<M: Serialize + DeserializeOwned + Send + 'static>() -> Self {
        Self {
            message_type: TypeId::of::<M>(),
            write: write_run::<M>,
            read: read_run::<M>,
        }
    }
}

/// A message cannot be written as bytes or read back, so it cannot reach another process.
#[derive(Debug, thiserror::Error)]
#[error("a message between two ranks does not survive serde: {0}")]
pub struct Unsendable(Box<dyn Error + Send + Sync>);

impl Unsendable {
    #[cold]
    fn because(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}

/// The types of message of a network's models. Every process that builds the network numbers them alike.
#[derive(Clone, Default)]
pub struct WireFormat(Vec<Codec>);

/// The number of the type of an event that has no message. Such an event stands alone, without a count.
const NO_MESSAGE: u16 = u16::MAX;

impl WireFormat {
    pub(crate) fn add(&mut self, codec: Codec) {
        if self
            .0
            .iter()
            .all(|known| known.message_type != codec.message_type)
        {
            self.0.push(codec);
        }
    }

    /// Adds a batch to the end of `bytes`.
    pub fn write(&self, batch: Batch, bytes: &mut Vec<u8>) -> Result<(), Unsendable> {
        bytes.reserve(size_of::<Event>() * batch.count());
        batch
            .into_parts()
            .try_for_each(|mut part| self.write_part(&mut part, bytes))
    }

    fn write_part(&self, mut events: &mut [Event], bytes: &mut Vec<u8>) -> Result<(), Unsendable> {
        while let Some(first) = events.first() {
            let message_type = first.payload.as_any().map(Any::type_id);
            let is_its_codec = |codec: &Codec| Some(codec.message_type) == message_type;
            let Some(kind) = self.0.iter().position(is_its_codec) else {
                bytes.extend(NO_MESSAGE.to_le_bytes());
                write_header(first, bytes);
                events = &mut events[1..];
                continue;
            };
            bytes.extend((kind as u16).to_le_bytes());
            let count_at = bytes.len()..bytes.len() + size_of::<u32>();
            bytes.resize(count_at.end, 0);
            let count = (self.0[kind].write)(events, bytes)?;
            bytes[count_at].copy_from_slice(&(count as u32).to_le_bytes());
            events = &mut events[count..];
        }
        Ok(())
    }

    /// Takes a batch of so many messages that [`write`](Self::write) made off the start of `bytes`.
    pub fn read(&self, bytes: &mut &[u8], count: usize) -> Result<Batch, Unsendable> {
        let mut batch = Batch::with_capacity(count);
        while batch.count() < count {
            let kind = u16::from_le_bytes(take_bytes(bytes)?);
            if let Some(codec) = self.0.get(usize::from(kind)) {
                let run = u32::from_le_bytes(take_bytes(bytes)?);
                (codec.read)(bytes, run, &mut batch)?;
            } else {
                batch.push(read_header(bytes)?);
            }
        }
        Ok(batch)
    }
}
