//! Reads a large module's functions on several threads.
//!
//! Each thread reads the whole file, but steps over the bodies outside its own stretch of it, guessing that a body ends
//! at the first `}` in the first column. So each knows all that a single reader would know at any place. The guesses
//! were right if all threads found the same ends. If not, or after any error, the caller reads the file the plain way.

use std::ops::Range;

use memchr::memmem;
use wavelift_ir::Workers;

use super::Parser;
use crate::build::{Node, Result};

/// Less text than this is not worth a thread.
const LEAST_BYTES: usize = 64 << 10;
/// What stands between the functions is read by every thread.
const MOST_THREADS: usize = 8;

/// A parser that has read everything. None if one thread would do, or must.
pub fn read<'a>(text: &'a [u8], workers: &Workers) -> Option<Parser<'a>> {
    let starts = starts(text, workers)?;
    let ends = starts[1..].iter().copied().chain([text.len()]);
    let shares: Vec<Range<usize>> = starts.iter().zip(ends).map(|(&start, end)| start..end).collect();
    let mut parsers = workers.map(shares, Range::len, |share| Parser::read_entities(text, share).ok()).into_iter();
    let mut first = parsers.next()??;
    for other in parsers {
        let other = other.filter(|other| other.body_ends == first.body_ends)?;
        first.builder.take_bodies(other.builder);
        first.debug_locations.extend(other.debug_locations);
    }
    Some(first)
}

/// Where each thread's stretch starts, if there are several.
fn starts(text: &[u8], workers: &Workers) -> Option<Vec<usize>> {
    if text.len() < 2 * LEAST_BYTES || workers.threads() == 1 {
        return None;
    }
    let definitions: Vec<usize> = memmem::find_iter(text, b"\ndefine ").collect();
    let [first, .., last] = definitions[..] else { return None };
    let length = last - first + memmem::find(&text[last..], b"\n}")?;
    let threads = workers.threads().min(MOST_THREADS).min(length / LEAST_BYTES);
    let nearest =
        |share: usize| definitions.iter().copied().min_by_key(|at| at.abs_diff(first + length / threads * share));
    let mut starts: Vec<usize> = (0..threads).filter_map(nearest).collect();
    starts.dedup();
    *starts.first_mut()? = 0;
    (starts.len() > 1).then_some(starts)
}

impl Parser<'_> {
    /// Moves past another thread's body.
    pub fn skip_body(&mut self) -> Result<()> {
        let (Node { position, line }, rest) = (self.cursor.here(), self.cursor.rest());
        let length = memmem::find(rest, b"\n}").ok_or_else(|| self.cursor.unexpected("a body"))?;
        let lines = memchr::memchr_iter(b'\n', &rest[..=length]).count();
        self.cursor = self.cursor.moved_to(Node { position: position + length as u32 + 1, line: line + lines as u32 });
        self.cursor.expect(b'}')
    }
}
