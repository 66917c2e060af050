//! The command's allocator: free lists over one dense stretch of memory, in front of mimalloc.
//!
//! A compile is over in about a millisecond, so what counts is how little memory a new process touches. mimalloc gets
//! huge pages from the system, but gives each size of block pages of its own, and so has several huge pages cleared for
//! the smallest kernel. Here blocks of all sizes lie side by side. They are reused but never given back, which suits a
//! command and would not suit a library.
#![allow(unsafe_code, reason = "it spares a new process about 0.2 ms, which is a fifth of a small kernel's compile")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use mimalloc::MiMalloc;

/// Every block's size and address are multiples of this.
const GRAIN: usize = 16;
/// Anything larger is left to mimalloc.
const LARGEST: usize = 512 << 10;
/// Anything smaller takes only blocks of its own class.
const SMALLEST_REUSED: usize = 1 << 10;
const STRETCH: Layout = Layout::new::<[u128; (4 << 20) / GRAIN]>();
const CLASSES: usize = class_of(LARGEST).0 + 1;

/// The number of a size's class, and the size of its blocks. There are four classes to each doubling.
const fn class_of(size: usize) -> (usize, usize) {
    let last_grain = (size - 1) / GRAIN;
    let shift = (last_grain | 4).ilog2() - 2;
    let steps = last_grain >> shift;
    (4 * shift as usize + steps, ((steps + 1) << shift) * GRAIN)
}

fn class(layout: Layout) -> Option<(usize, usize)> {
    (layout.size() <= LARGEST && layout.align() <= GRAIN).then(|| class_of(layout.size()))
}

struct Heap {
    /// The unused end of the latest stretch.
    next: Cell<*mut u8>,
    left: Cell<usize>,
    /// By class: a free block, whose first word leads to the next.
    free: [Cell<*mut u8>; CLASSES],
}

thread_local! {
    static HEAP: Heap = const {
        Heap { next: Cell::new(null_mut()), left: Cell::new(0), free: [const { Cell::new(null_mut()) }; CLASSES] }
    };
}

/// Takes the first block of a free list, which must have one.
unsafe fn pop(list: &Cell<*mut u8>) -> *mut u8 {
    list.replace(unsafe { list.get().cast::<*mut u8>().read() })
}

impl Heap {
    /// A large block that was used before is still in the caches, which is worth wasting half of it.
    fn reuse_or_carve(&self, class: usize, size: usize) -> *mut u8 {
        let mut larger = self.free[class + 1..].iter().take(if size < SMALLEST_REUSED { 0 } else { 4 });
        match larger.find(|list| !list.get().is_null()) {
            // SAFETY: the list is not empty.
            Some(list) => unsafe { pop(list) },
            None => self.carve(size),
        }
    }

    fn carve(&self, size: usize) -> *mut u8 {
        if self.left.get() < size {
            // SAFETY: the layout is not empty.
            let stretch = unsafe { MiMalloc.alloc(STRETCH.align_to(GRAIN).unwrap_or(STRETCH)) };
            if stretch.is_null() {
                return stretch;
            }
            self.next.set(stretch);
            self.left.set(STRETCH.size());
        }
        self.left.set(self.left.get() - size);
        self.next.replace(self.next.get().wrapping_add(size))
    }
}

pub struct Dense;

// SAFETY: a layout's class decides where its block comes from and goes to. A block of a class is large enough for all
// its layouts and for a pointer, is on at most one list, and stays valid for ever, whichever thread frees it.
unsafe impl GlobalAlloc for Dense {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((class, size)) = class(layout) else { return unsafe { MiMalloc.alloc(layout) } };
        HEAP.with(|heap| match heap.free[class].get() {
            block if block.is_null() => heap.reuse_or_carve(class, size),
            _ => unsafe { pop(&heap.free[class]) },
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if class(layout).is_none() {
            return unsafe { MiMalloc.alloc_zeroed(layout) };
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (class(layout), class(wanted)) {
            (None, None) => return unsafe { MiMalloc.realloc(block, layout, size) },
            (Some(old), Some(new)) if old == new => return block,
            _ => {}
        }
        let moved = unsafe { self.alloc(wanted) };
        if !moved.is_null() {
            unsafe { moved.copy_from_nonoverlapping(block, size.min(layout.size())) };
            unsafe { self.dealloc(block, layout) };
        }
        moved
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class(layout) {
            Some((class, _)) => {
                HEAP.with(|heap| unsafe { block.cast::<*mut u8>().write(heap.free[class].replace(block)) })
            }
            None => unsafe { MiMalloc.dealloc(block, layout) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_has_one_class_that_holds_it() {
        let mut last = class_of(1);
        for size in 1..=LARGEST {
            let this @ (class, room) = class_of(size);
            assert!(room >= size && room % GRAIN == 0 && room <= size + GRAIN.max(size / 4));
            assert!(this == last || (class == last.0 + 1 && size == last.1 + 1));
            last = this;
        }
        assert_eq!(last, (CLASSES - 1, LARGEST));
    }

    /// This program's own allocator is the one under test.
    #[test]
    fn blocks_keep_their_contents_as_they_grow_shrink_and_are_reused() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut blocks: Vec<Vec<u8>> = vec![Vec::new(); 32];
        for _ in 0..4000 {
            let (mark, most) = (random.u8(..32), 1 << random.u32(..21));
            let block = &mut blocks[usize::from(mark)];
            assert!(block.iter().all(|&byte| byte == mark));
            block.resize(random.usize(..most), mark);
            block.shrink_to_fit();
            assert!(vec![0u8; random.usize(..most)].iter().all(|&byte| byte == 0));
        }
    }
}
