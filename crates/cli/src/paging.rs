//! Maps the command's code in as few steps as the system allows. Mapping and unmapping it page by page would take a
//! third of a small kernel's compile.
//!
//! A build that is guided by the profile lays the code that every compile runs between two markers, and starts its
//! image on a huge page. In any other build the markers are side by side, and nothing happens here.
#![allow(unsafe_code, reason = "it spares a new process about 0.3 ms, which is as long as a small kernel's compile")]

use std::ops::Range;

use libc::{MADV_POPULATE_READ, RUSAGE_SELF, c_int, getrusage, madvise};

const PAGE: usize = 4096;
/// Not every C library names it.
const MADV_COLLAPSE: c_int = 25;
/// The common code spans no more huge pages than this, and so takes more faults only if it is in small ones.
const MOST_HUGE_FAULTS: libc::c_long = 2;

unsafe extern "C" {
    /// The linker's names for the start of the image and the end of its code.
    safe static __ehdr_start: u8;
    safe static etext: u8;
}

#[unsafe(no_mangle)]
extern "C" fn wavelift_common_code_start() -> u8 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn wavelift_common_code_end() -> u8 {
    1
}

pub fn map_code() {
    let before = page_faults();
    advise(wavelift_common_code_start as *const u8..wavelift_common_code_end as *const u8, MADV_POPULATE_READ);
    if page_faults() - before > MOST_HUGE_FAULTS {
        // This takes 10 to 20 ms once. The file then stays cached in huge pages, for all later processes.
        advise(&raw const __ehdr_start..&raw const etext, MADV_COLLAPSE);
    }
}

/// A system that does not know the advice refuses it, which does no harm.
fn advise(code: Range<*const u8>, advice: c_int) {
    let start = code.start.map_addr(|address| address / PAGE * PAGE);
    // SAFETY: the range lies in this program's image, and neither kind of advice changes its contents.
    unsafe { madvise(start.cast_mut().cast(), code.end.addr().saturating_sub(start.addr()), advice) };
}

fn page_faults() -> libc::c_long {
    // SAFETY: the structure holds only numbers, and is there to be written.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        getrusage(RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_minflt + usage.ru_majflt
}
