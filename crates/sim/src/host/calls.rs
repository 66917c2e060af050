//! The host's side of the calls through which HIP's `printf` and `assert` send messages.
//!
//! A wave takes a packet from the free stack, fills it, pushes it on the ready stack, and waits until the host clears
//! its flag. There is one packet here, so a wave must keep its turn until it has given the packet back.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{Printed, format};
use crate::Cause;
use crate::memory::{Memory, Region};

// The buffer starts with the addresses of the packets' headers, of their payloads and of a signal; then come the tops
// of the two stacks.
const FREE_STACK: usize = 24;
const READY_STACK: usize = 32;
const HEADER: usize = 64;
const ACTIVE_LANES: usize = HEADER + 8;
const SERVICE: usize = HEADER + 16;
const IS_WAITING: usize = HEADER + 20;
const SIGNAL: usize = 128;
/// Eight 64-bit words for each lane: a descriptor, and a part of the message.
const PAYLOAD: usize = 256;
const LANE_BYTES: usize = 64;

const PRINTF_SERVICE: u32 = 2;
// A descriptor has two flags, the number of words that follow, and the message's number.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const NUMBER_SHIFT: u32 = 8;

pub struct HostCalls {
    pub address: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those that have begun but not ended, by number.
    messages: BTreeMap<u64, Vec<u8>>,
    begun: u64,
    printed: Printed,
}

fn read(region: &Region, offset: usize) -> u64 {
    u64::from(region.read(offset)) | u64::from(region.read(offset + 4)) << 32
}

impl HostCalls {
    pub fn new(memory: &mut Memory) -> Result<HostCalls, String> {
        let region = memory.add("the host call buffer".into(), (PAYLOAD + 64 * LANE_BYTES) as u64, 0)?;
        let addresses = [HEADER, PAYLOAD, SIGNAL].map(|offset| region.base + offset as u64);
        region.write_bytes(0, addresses.map(u64::to_le_bytes).as_flattened());
        // A stack holds a packet's index, of no bits here, under a count that makes it differ from the empty stack.
        region.write(FREE_STACK, 4, 1);
        Ok(HostCalls { address: region.base, state: Mutex::default() })
    }

    /// Answers the packet if it is ready, and says whether a wave holds it.
    pub fn serve(&self, memory: &Memory) -> Result<bool, Cause> {
        let region = memory.region(0, self.address)?;
        if read(region, READY_STACK) != 0 {
            if region.read(SERVICE) != PRINTF_SERVICE {
                return Err(Cause::Unsupported("host calls other than `printf`"));
            }
            let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
            for lane in (0..64).filter(|lane| read(region, ACTIVE_LANES) >> lane & 1 == 1) {
                let payload = PAYLOAD + lane * LANE_BYTES;
                let answer = state.receive(std::array::from_fn(|word| read(region, payload + 8 * word)))?;
                region.write_bytes(payload, &answer.to_le_bytes());
            }
            region.write_bytes(READY_STACK, &[0; 8]);
            region.write(IS_WAITING, 4, 0);
        }
        Ok(read(region, FREE_STACK) == 0)
    }

    pub fn printed(&self) -> Printed {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).printed.clone()
    }
}

impl State {
    /// Gives the descriptor for the message's next part, or after the last the number of bytes printed.
    fn receive(&mut self, [mut descriptor, words @ ..]: [u64; 8]) -> Result<u64, Cause> {
        if descriptor & BEGINS != 0 {
            self.begun += 1;
            self.messages.insert(self.begun, Vec::new());
            descriptor = descriptor & ((1 << NUMBER_SHIFT) - 1) & !BEGINS | self.begun << NUMBER_SHIFT;
        }
        let (number, length) = (descriptor >> NUMBER_SHIFT, (descriptor >> LENGTH_SHIFT & 7) as usize);
        let message = self.messages.get_mut(&number).ok_or(Cause::Illegal("a host call continues no message"))?;
        message.extend(words[..length].iter().flat_map(|word| word.to_le_bytes()));
        if descriptor & ENDS == 0 {
            return Ok(descriptor);
        }
        let message = self.messages.remove(&number).unwrap_or_default();
        let (control, rest) = message.split_at_checked(8).ok_or(Cause::Illegal("a `printf` message is empty"))?;
        Ok(format::print_packed(None, rest, control[0] & 1 == 1, &mut self.printed) as u64)
    }
}
