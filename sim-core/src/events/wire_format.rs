//! Batches as bytes, for engines in different processes.

use crate::events::Batch;
use crate::events::event::{Event, Origin};
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::units::{NodeId, Time};
use serde::{Serialize, de::DeserializeOwned};
use std::any::{Any, TypeId};

/// Adds bytes one by one, which for the few of a field is quicker than a call to copy them.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// How one type of message is written and read.
#[derive(Clone, Copy)]
pub(crate) struct Codec {
    pub message_type: TypeId,
    write: fn(&dyn Any, &mut Vec<u8>) -> postcard::Result<()>,
    read: for<'a> fn(&'a [u8], &mut Payload) -> postcard::Result<&'a [u8]>,
}

impl Codec {
    pub fn of<M: Serialize + DeserializeOwned + Send + 'static>() -> Self {
        Self {
            message_type: TypeId::of::<M>(),
            write: |message, bytes| {
                message.downcast_ref::<M>().map_or(Ok(()), |message| {
                    postcard::serialize_with_flavor(message, Append(bytes))
                })
            },
            read: |bytes, payload| {
                let (message, rest) = postcard::take_from_bytes::<M>(bytes)?;
                payload.fill(message);
                Ok(rest)
            },
        }
    }
}

/// A message cannot be written as bytes or read back, so it cannot reach another process.
#[derive(Debug, thiserror::Error)]
#[error("a message between two ranks does not survive serde: {0}")]
pub struct Unsendable(#[from] postcard::Error);

/// The types of message of a network's models. Every process that builds the network numbers them alike.
#[derive(Clone, Default)]
pub struct WireFormat(Vec<Codec>);

/// The number of the type of an event that has no message.
const NO_MESSAGE: u16 = u16::MAX;
const HEADER_BYTES: usize = 26;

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
        for event in &batch.events {
            let message = event.payload.as_any();
            let kind = message.and_then(|message| {
                self.0
                    .iter()
                    .position(|codec| codec.message_type == message.type_id())
            });
            let words = [
                event.time.as_picos(),
                u64::from(event.to.0) << 32 | u64::from(event.origin.0),
                event.envelope.word(),
            ];
            bytes.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
            bytes.extend_from_slice(&kind.map_or(NO_MESSAGE, |kind| kind as u16).to_le_bytes());
            kind.zip(message).map_or(Ok(()), |(kind, message)| {
                (self.0[kind].write)(message, bytes)
            })?;
        }
        Ok(())
    }

    /// Takes a batch of so many messages that [`write`](Self::write) made off the start of `bytes`.
    pub fn read(&self, bytes: &mut &[u8], count: usize) -> Result<Batch, Unsendable> {
        let mut batch = Batch::with_capacity(count);
        for _ in 0..count {
            let (header, rest) = bytes
                .split_first_chunk::<HEADER_BYTES>()
                .ok_or(postcard::Error::DeserializeUnexpectedEnd)?;
            let [time, address, envelope] =
                [0, 1, 2].map(|word| u64::from_le_bytes(header.as_chunks().0[word]));
            let time = Time::from_picos(time);
            let bare = Event::bare(time, NodeId((address >> 32) as u32), Origin(address as u32));
            let event = batch.push(Event {
                envelope: Envelope::of_own(envelope as u32, (envelope >> 32) as u32),
                ..bare
            });
            let codec = self
                .0
                .get(usize::from(u16::from_le_bytes([header[24], header[25]])));
            *bytes = codec.map_or(Ok(rest), |codec| (codec.read)(rest, &mut event.payload))?;
        }
        Ok(batch)
    }
}
