//! What switches, probes and other ranks can do with a header whose type they do not know.

use super::{Appearance, Header};
use paceline_core::messages::{Compact, TypeNumber};
use paceline_core::network::Hop;
use paceline_core::random::hash_name;
use paceline_core::units::Bytes;
use std::any::{TypeId, type_name};
use std::convert::Infallible;
use std::sync::OnceLock;

pub(super) type WriteError = postcard::SerializerError<postcard::BufferFull, Infallible>;

/// The methods of one type of header.
pub(super) struct Protocol {
    type_id: TypeId,
    pub name: &'static str,
    /// Unlike the type's number, this is the same in every process of a run.
    pub hash: u32,
    pub first_choice: u8,
    pub clone: fn(&Compact) -> Compact,
    pub trim: fn(&mut Compact, bool) -> Option<Bytes>,
    pub stamp: fn(&mut Compact, Hop),
    pub prefetch: fn(&Compact),
    pub appearance: fn(&Compact) -> Appearance,
    /// It returns how many bytes it has written.
    pub write: fn(&Compact, &mut [u8]) -> Result<usize, WriteError>,
    pub read: fn(&[u8], u64) -> Option<Compact>,
}

/// By the numbers of their types.
static PROTOCOLS: [OnceLock<Protocol>; 256] = [const { OnceLock::new() }; _];

/// The number that a protocol gets unless another has it, so that it is seldom looked for.
const fn first_choice(name: &str) -> u8 {
    let mut hash = 0u8;
    let mut index = 0;
    while index < name.len() {
        hash = hash.wrapping_mul(31).wrapping_add(name.as_bytes()[index]);
        index += 1;
    }
    hash
}

fn numbers_from(first: u8) -> impl Iterator<Item = u8> {
    (0..=u8::MAX).map(move |offset| first.wrapping_add(offset))
}

fn hash_of<H: Header>() -> u32 {
    hash_name(0, &[type_name::<H>()]) as u32
}

fn stored<H: Header>(header: &Compact) -> &H {
    header.get().expect("a protocol has its type's number")
}

impl Protocol {
    fn new<H: Header>() -> Self {
        Self {
            type_id: TypeId::of::<H>(),
            name: H::PROTOCOL,
            hash: hash_of::<H>(),
            first_choice: first_choice(H::PROTOCOL),
            clone: |header| Compact::new(number(), stored::<H>(header).clone(), header.spare()),
            trim: |header, is_last_hop| header.get_mut::<H>()?.trim(is_last_hop),
            stamp: |header, hop| {
                if let Some(header) = header.get_mut::<H>() {
                    header.stamp(hop);
                }
            },
            prefetch: |header| stored::<H>(header).prefetch(),
            appearance: |header| stored::<H>(header).appearance(),
            write: |header, bytes| Ok(postcard::to_slice(stored::<H>(header), bytes)?.len()),
            read: |bytes, spare| {
                let header = H::deserialize(&mut postcard::Deserializer::from_bytes(bytes)).ok()?;
                Some(Compact::new(number(), header, spare))
            },
        }
    }

    #[inline]
    pub fn of(header: &Compact) -> &'static Self {
        PROTOCOLS[usize::from(header.type_number())]
            .get()
            .expect("a header is stored under its protocol's number")
    }

    /// The protocol that another process has named, if this one knows it.
    #[inline]
    pub fn find(first_choice: u8, hash: u32) -> Option<&'static Self> {
        numbers_from(first_choice)
            .filter_map(|number| PROTOCOLS[usize::from(number)].get())
            .find(|protocol| protocol.hash == hash)
    }
}

#[inline(always)]
pub(super) fn number<H: Header>() -> TypeNumber<H> {
    let first = const { first_choice(H::PROTOCOL) };
    TypeNumber::find(first).unwrap_or_else(|| look_for_number(first))
}

#[cold]
#[inline(never)]
fn look_for_number<H: Header>(first: u8) -> TypeNumber<H> {
    numbers_from(first)
        .find_map(|number| {
            // The methods go in first, as another thread may use the number as soon as it is claimed.
            let protocol = PROTOCOLS[usize::from(number)].get_or_init(Protocol::new::<H>);
            let is_own = protocol.type_id == TypeId::of::<H>();
            assert!(
                is_own || protocol.hash != hash_of::<H>(),
                "ranks could not tell the header {} from another: give it another name",
                type_name::<H>()
            );
            is_own.then(|| TypeNumber::claim(number))?
        })
        .expect("a program can have at most 256 types of header")
}

/// Lets this process read a header that comes from another rank. Call it on every rank before the run.
///
/// That is done for each endpoint's `Header` and each forwarder's `Message`.
pub fn register<H: Header>() {
    number::<H>();
}
