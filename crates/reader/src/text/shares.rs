//! Reads a large module's functions on several threads.
//!
//! Each thread reads the whole file, but steps over the bodies outside its own stretch of it, guessing that a body ends
//! at the first `}` in the first column. So each knows all that a single reader would know at any place. The guesses
//! were right if all threads found the same ends. If not, or after any error, the caller reads the file the plain way.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use memchr::memmem;

use super::Parser;
use crate::build::{Node, Result};

/// Less text than this is not worth a thread.
const LEAST_BYTES: usize = 64 << 10;
/// What stands between the functions is read by every thread.
const MOST_THREADS: usize = 8;

/// A parser that has read everything, on at most `jobs` threads. None if one thread would do, or must.
pub fn read(text: &[u8], jobs: Option<NonZeroUsize>) -> Option<Parser<'_>> {
    let starts = starts(text, jobs)?;
    let ends = starts[1..].iter().copied().chain([text.len()]);
    let shares: Vec<Range<usize>> = starts.iter().zip(ends).map(|(&start, end)| start..end).collect();
    let read_share = |share: &Range<usize>| Parser::read_entities(text, share.clone()).ok();
    thread::scope(|scope| {
        let (starting, started) = mpsc::channel::<()>();
        let spawn = |share| {
            let starting = starting.clone();
            let work = move || {
                drop(starting);
                read_share(share)
            };
            thread::Builder::new().spawn_scoped(scope, work).ok()
        };
        let others: Vec<_> = shares[1..].iter().map(spawn).collect();
        // Sleeping until all have started gives up this core to one that queues for it.
        drop(starting);
        started.recv().ok();
        let mut first = read_share(&shares[0])?;
        for other in others {
            let other = other?.join().ok()?.filter(|other| other.body_ends == first.body_ends)?;
            first.builder.take_bodies(other.builder);
            first.debug_locations.extend(other.debug_locations);
        }
        Some(first)
    })
}

/// Where each thread's stretch starts, if there are several.
fn starts(text: &[u8], jobs: Option<NonZeroUsize>) -> Option<Vec<usize>> {
    if text.len() < 2 * LEAST_BYTES || jobs == Some(NonZeroUsize::MIN) {
        return None;
    }
    let definitions: Vec<usize> = memmem::find_iter(text, b"\ndefine ").collect();
    let [first, .., last] = definitions[..] else { return None };
    let length = last - first + memmem::find(&text[last..], b"\n}")?;
    let threads = jobs.or_else(|| thread::available_parallelism().ok())?.get();
    let threads = threads.min(MOST_THREADS).min(length / LEAST_BYTES);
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
