//! A workgroup: starts its waves, gives them turns, and releases its barriers.

use wavelift_isa::Feature;
use wavelift_object::{GROUP_ID_REGISTERS, Input, PRELOAD_PROLOGUE_BYTES, WAVE_ID};

use crate::contention::{Contention, Demand};
use crate::dispatch::Dispatch;
use crate::fault::Stop;
use crate::host::HostCalls;
use crate::memory::{self, Region, SHARED_BASE, Writer};
use crate::scoreboard::LdsTransfers;
use crate::wave::{Context, Wave, Workspace};
use crate::{Cause, Fault};

/// How many instructions a wave issues before the next has its turn.
const WAVE_TURN: u64 = 2_000;
/// About how many a workgroup issues before another may have one.
const GROUP_TURN: u64 = 20_000;
/// Far more than a wave issues for one host call.
const HOST_CALL_TURN: u64 = 100_000;

pub enum Halt {
    /// See [`Stop::NeedsOrder`].
    NeedsOrder,
    Fault(Box<Fault>),
}

#[derive(Default)]
pub struct Totals {
    pub instructions: u64,
    /// In fixed point, so that the sum is the same in any order.
    pub cost: u64,
    pub latency: u64,
}

impl Totals {
    pub fn add(&mut self, other: &Totals) {
        self.instructions += other.instructions;
        self.cost += other.cost;
        self.latency = self.latency.max(other.latency);
    }
}

/// What a workgroup did with its turn.
pub struct Turn {
    pub instructions: u64,
    pub ended: bool,
    /// It read global memory in a way that can see other workgroups' stores.
    pub polled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    AtBarrier,
    Ended,
}

pub struct Group {
    pub index: u64,
    id: [u32; 3],
    waves: Vec<(State, Wave)>,
    lds: Region,
    transfers: LdsTransfers,
    barriers: u64,
    pub instructions: u64,
    /// When the last barrier was released.
    clock: u64,
    demand: Demand,
}

impl Group {
    pub fn new(dispatch: &Dispatch, index: u64) -> Group {
        let id = coordinates(index as u32, dispatch.launch.groups);
        let start = |wave| (State::Running, start_wave(dispatch, id, Writer::new(index, 0, wave), wave));
        Group {
            index,
            id,
            waves: (0..dispatch.waves_per_group as usize).map(start).collect(),
            lds: Region::local("LDS", SHARED_BASE, dispatch.lds_bytes, 1),
            transfers: LdsTransfers::default(),
            barriers: 0,
            instructions: 0,
            clock: 0,
            demand: Demand::default(),
        }
    }

    /// Runs for one turn.
    pub fn run(&mut self, dispatch: &Dispatch, workspace: &mut Workspace, ordered: bool) -> Result<Turn, Halt> {
        let mut turn = Turn { instructions: 0, ended: false, polled: false };
        while turn.instructions < GROUP_TURN && !turn.ended {
            for index in 0..self.waves.len() {
                if self.waves[index].0 == State::Running {
                    self.run_wave(index, WAVE_TURN, dispatch, workspace, ordered, &mut turn)?;
                    if let Some(calls) = dispatch.host.calls.as_ref().filter(|_| ordered) {
                        self.finish_host_call(index, calls, dispatch, workspace, &mut turn)?;
                    }
                }
            }
            // As in the hardware, a barrier does not wait for waves that have ended.
            if self.waves.iter().all(|(state, _)| *state != State::Running) {
                self.release_barrier(dispatch);
                turn.ended = self.waves.iter().all(|(state, _)| *state == State::Ended);
            }
        }
        self.instructions += turn.instructions;
        Ok(turn)
    }

    fn run_wave(
        &mut self,
        index: usize,
        most: u64,
        dispatch: &Dispatch,
        workspace: &mut Workspace,
        ordered: bool,
        turn: &mut Turn,
    ) -> Result<(), Halt> {
        let (state, wave) = &mut self.waves[index];
        let (memory, lds, transfers) = (&dispatch.memory, &self.lds, &mut self.transfers);
        let mut context = Context { memory, lds, transfers, workspace, ordered, polled: false };
        let (issued, stop) = dispatch.program.run(wave, &mut context, most);
        turn.instructions += issued;
        turn.polled |= context.polled;
        match stop {
            Stop::Yield => {}
            Stop::Ended => *state = State::Ended,
            Stop::Barrier => *state = State::AtBarrier,
            Stop::NeedsOrder => return Err(Halt::NeedsOrder),
            Stop::Fault(cause) => return Err(self.fault(dispatch, index, *cause)),
        }
        Ok(())
    }

    /// Runs a wave for as long as it holds the packet, with the host answering at once.
    fn finish_host_call(
        &mut self,
        index: usize,
        calls: &HostCalls,
        dispatch: &Dispatch,
        workspace: &mut Workspace,
        turn: &mut Turn,
    ) -> Result<(), Halt> {
        let limit = turn.instructions + HOST_CALL_TURN;
        while calls.serve(&dispatch.memory).map_err(|cause| self.fault(dispatch, index, cause))? {
            if self.waves[index].0 != State::Running || turn.instructions > limit {
                return Err(self.fault(dispatch, index, Cause::Illegal("a wave keeps the packet of its host call")));
            }
            self.run_wave(index, 1, dispatch, workspace, true, turn)?;
        }
        Ok(())
    }

    /// Lets the waves go on, from the time when the slowest arrives if they all compete for the pipes.
    fn release_barrier(&mut self, dispatch: &Dispatch) {
        let (mut demand, mut slowest) = (Demand::default(), self.clock);
        for (_, wave) in &mut self.waves {
            demand.add(&std::mem::take(&mut wave.scoreboard.demand));
            slowest = slowest.max(wave.scoreboard.clock);
        }
        self.clock += Contention::of(dispatch).between_barriers(slowest - self.clock, &demand);
        self.demand.add(&demand);
        self.barriers += 1;
        for (index, (state, wave)) in self.waves.iter_mut().enumerate().filter(|(_, (state, _))| *state != State::Ended)
        {
            *state = State::Running;
            wave.scoreboard.clock = self.clock;
            wave.writer = Writer::new(self.index, self.barriers, index);
        }
    }

    /// Of a workgroup that has ended.
    pub fn totals(&self, dispatch: &Dispatch) -> Totals {
        let cost = Contention::of(dispatch).group_cost(self.clock, &self.demand);
        Totals { instructions: self.instructions, cost, latency: self.clock }
    }

    /// The fault of a workgroup that does not end.
    pub fn hang(&self, dispatch: &Dispatch, instructions: u64) -> Halt {
        let in_state = |wanted| (0..self.waves.len()).filter(move |&index| self.waves[index].0 == wanted);
        let running = in_state(State::Running).next().unwrap_or(0);
        match in_state(State::AtBarrier).next() {
            None => self.fault(dispatch, running, Cause::Runaway(instructions)),
            Some(first) => {
                let (waiting, address) = (in_state(State::AtBarrier).count(), self.waves[running].1.current);
                let address = address.wrapping_sub(memory::IMAGE_BASE);
                self.fault(dispatch, first, Cause::BarrierDeadlock { waiting, running, address })
            }
        }
    }

    fn fault(&self, dispatch: &Dispatch, wave: usize, cause: Cause) -> Halt {
        let address = self.waves[wave].1.current;
        Halt::Fault(Box::new(Fault {
            kernel: dispatch.launch.kernel.clone(),
            address: address.wrapping_sub(memory::IMAGE_BASE),
            instruction: dispatch.program.text(address),
            group: self.id,
            wave,
            cause,
            printed: dispatch.printed(),
        }))
    }
}

fn coordinates(index: u32, size: [u32; 3]) -> [u32; 3] {
    [index % size[0], index / size[0] % size[1], index / size[0] / size[1]]
}

/// A wave as the hardware starts it.
fn start_wave(dispatch: &Dispatch, group: [u32; 3], writer: Writer, index: usize) -> Wave {
    let (descriptor, inputs) = (&dispatch.kernel.descriptor, dispatch.kernel.descriptor.inputs());
    let target = &dispatch.target;
    let pc = dispatch.kernel.entry + if inputs.preloaded_dwords > 0 { PRELOAD_PROLOGUE_BYTES } else { 0 };
    let mut wave = Wave::new(&dispatch.program.machine, pc, descriptor.mode_register(), dispatch.scratch_bytes, writer);

    wave.sgprs[..dispatch.user_sgprs.len()].copy_from_slice(&dispatch.user_sgprs);
    let info = u32::from(index == 0) << 31 | (index as u32) << 20 | dispatch.waves_per_group;
    for (input, value) in Input::GROUP_IDS.into_iter().zip(group).chain([(Input::GroupInfo, info)]) {
        descriptor.register(target, input).into_iter().for_each(|register| wave.write_scalar(register, value.into()));
    }
    if target.has(Feature::IDS_IN_TRAP_REGISTERS) {
        let [has_y, has_z] = [Input::GroupIdY, Input::GroupIdZ].map(|input| inputs.has(input));
        wave.write_scalar(GROUP_ID_REGISTERS[0], group[0].into());
        if has_y || has_z {
            wave.write_scalar(GROUP_ID_REGISTERS[1], (group[1] & 0xFFFF | (u32::from(has_z) * group[2]) << 16).into());
        }
        let (register, first_bit, width) = WAVE_ID;
        let others = memory::garbage(index) & !(((1 << width) - 1) << first_bit);
        wave.write_scalar(register, (others | (index as u32) << first_bit).into());
    }
    if let Some(register) = descriptor.scratch_offset(target) {
        let offset = (index as u64 + 1) * u64::from(dispatch.scratch_bytes.next_multiple_of(64)) * 64;
        wave.write_scalar(register, offset);
        wave.scratch_address = memory::SCRATCH_BACKING + offset;
    }

    let (size, lanes) = (dispatch.launch.group_size, wave.lanes() as u32);
    let first = index as u32 * lanes;
    let active = lanes.min(size.iter().product::<u32>() - first);
    let wanted = usize::from(inputs.last_item_dimension.min(2)) + 1;
    for lane in 0..active as usize {
        let ids = coordinates(first + lane as u32, size).into_iter().take(wanted).enumerate();
        if target.has(Feature::PACKED_WORK_ITEM_IDS) {
            wave.row_mut(0)[lane] = ids.map(|(dimension, id)| id << (10 * dimension)).sum();
        } else {
            ids.for_each(|(dimension, id)| wave.row_mut(dimension)[lane] = id);
        }
    }
    wave.set_exec(u64::MAX >> (64 - active));
    wave
}

/// Firmware that cannot preload arguments enters at the kernel's start. Checks that this gives the same registers.
pub fn check_preload_prologue(dispatch: &Dispatch) -> Result<(), Halt> {
    let (inputs, entry) = (dispatch.kernel.descriptor.inputs(), dispatch.kernel.entry);
    if inputs.preloaded_dwords == 0 {
        return Ok(());
    }
    let (mut group, mut workspace) = (Group::new(dispatch, 0), Workspace::default());
    let wave = &mut group.waves[0].1;
    let (expected, body) = (wave.sgprs, std::mem::replace(&mut wave.pc, entry));
    wave.sgprs[inputs.first_preloaded_sgpr().into()..dispatch.user_sgprs.len()]
        .iter_mut()
        .for_each(|value| *value = !*value);
    let mut turn = Turn { instructions: 0, ended: false, polled: false };
    for _ in 0..PRELOAD_PROLOGUE_BYTES / 4 {
        if group.waves[0].0 == State::Running && group.waves[0].1.pc < body {
            group.run_wave(0, 1, dispatch, &mut workspace, true, &mut turn)?;
        }
    }
    let (wave, count) = (&group.waves[0].1, usize::from(inputs.sgprs(&dispatch.target)));
    if wave.pc == body && wave.sgprs[..count] == expected[..count] && wave.scoreboard.is_idle() {
        return Ok(());
    }
    let rule = "the first 256 bytes must load the preloaded arguments and wait for them, for firmware that does not";
    Err(group.fault(dispatch, 0, Cause::Illegal(rule)))
}
