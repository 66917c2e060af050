//! Chooses a *home* for each virtual register: the place where it should spend its whole life.
//!
//! Groups of registers are placed one by one, the hardest first, each at the lowest registers that are free whenever
//! it needs them. A group that does not fit falls apart into its bundles. A bundle that does not fit gets the home
//! where it is least in the way, and a single register gets none. The plan for registers is only advice, which
//! assignment follows where it can; the plan for spill slots is final.

mod coalesce;
mod groups;
mod slots;
mod timeline;

use cranelift_entity::EntityRef;
use wavelift_isa::{Reg, Traits, Unit};
use wavelift_mir::{Liveness, Slot, Span, VReg};

use crate::code::{Code, loop_weight};
use crate::place::{Class, PerClass, Place, RegSet};
pub use coalesce::insts_at;
use groups::{Group, Groups};
use timeline::Timeline;

/// A mask that lives for more points than this would keep too many others out of VCC.
const LONGEST_IN_VCC: u32 = 24;

/// A plan that is likely to cost no more moves than this is not worth another try.
const TOLERABLE_DAMAGE: u64 = 6;
const MOVES_FOR_MISFIT: u64 = 3;

pub struct Plan {
    /// By virtual register.
    pub homes: Vec<Place>,
    pub timelines: PerClass<Timeline>,
    /// One more than the highest index that is planned in each class.
    pub counts: PerClass<u32>,
    /// How many registers are left without a home, or with one that is not theirs alone.
    pub misfits: PerClass<u32>,
}

/// A group, or a register that is in none.
#[derive(Clone, Copy)]
struct Piece<'a> {
    reg: VReg,
    group: Option<&'a Group>,
    hull: Span,
}

impl Piece<'_> {
    fn width(&self) -> u32 {
        self.group.map_or(1, |group| group.columns.len() as u32)
    }

    fn members(&self) -> &[VReg] {
        self.group.map_or(std::slice::from_ref(&self.reg), |group| &group.members)
    }

    fn wish(&self) -> Option<u32> {
        self.group?.wish?.try_into().ok()
    }
}

/// The order in which pieces are placed. The next is tried if one leaves misfits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    /// The wider first, so that they tile the file.
    WidestFirst,
    /// All tuples in order of time, and then the single registers.
    TuplesByTime,
}

struct Planner<'a> {
    code: &'a Code<'a>,
    liveness: &'a Liveness,
    reserved: &'a Liveness,
    limits: PerClass<u32>,
    strategy: Strategy,
    /// A guess at the moves that the pieces which did not fit will cost, by loop weight.
    damage: u64,
    plan: Plan,
}

/// Plans within `limits`. With `coalescing` off, phis and copies are left to chance, which tests their lowering.
pub fn plan(code: &Code, liveness: &Liveness, limits: PerClass<u32>, coalescing: bool) -> Plan {
    let reserved = &coalesce::reservations(code, liveness);
    let mut groups = coalesce::bundles(code, liveness, reserved);
    if coalescing {
        coalesce::coalesce(code, &mut groups);
    }
    let mut registers = Vec::with_capacity(code.reg_count());
    pieces(code, reserved, &groups).for_each(|piece| registers.push(piece));
    let slots = registers.extract_if(.., |piece| code.classes[piece.reg].is_slot()).collect();
    let (mut best, mut bundles): (Option<Planner>, _) = (None, None);
    for strategy in [Strategy::WidestFirst, Strategy::TuplesByTime] {
        let mut planner = Planner::new(code, liveness, reserved, limits, strategy);
        planner.place_clobbers();
        planner.place_masks(&groups);
        planner.place_registers(&groups, registers.clone(), &mut bundles);
        if best.as_ref().is_none_or(|best| planner.damage < best.damage) {
            best = Some(planner);
        }
        if best.as_ref().is_some_and(|best| best.damage <= TOLERABLE_DAMAGE) {
            break;
        }
    }
    let mut planner = best.expect("there is a strategy");
    planner.place_slots(&groups, slots);
    planner.plan
}

fn piece<'g>(reserved: &Liveness, groups: &'g Groups, reg: VReg) -> Piece<'g> {
    let group = groups.group_of(reg);
    Piece { reg, group, hull: group.map_or(reserved.hull(reg), Group::hull) }
}

fn pieces<'g>(code: &Code, reserved: &Liveness, groups: &'g Groups) -> impl Iterator<Item = Piece<'g>> {
    let alone = code.regs().filter(|&reg| groups.group_of(reg).is_none());
    let pieces = groups.iter().map(|group| group.members[0]).chain(alone).map(|reg| piece(reserved, groups, reg));
    pieces.filter(|piece| piece.hull.start < piece.hull.end)
}

impl<'a> Planner<'a> {
    fn new(
        code: &'a Code,
        liveness: &'a Liveness,
        reserved: &'a Liveness,
        limits: PerClass<u32>,
        strategy: Strategy,
    ) -> Planner<'a> {
        let points = |class: Class| if !class.is_slot() && limits[class] > 0 { liveness.point_count() } else { 0 };
        let plan = Plan {
            homes: vec![Place::NOWHERE; code.reg_count()],
            timelines: PerClass::from_fn(|class| Timeline::new(points(class))),
            counts: PerClass::default(),
            misfits: PerClass::default(),
        };
        Planner { code, liveness, reserved, limits, strategy, damage: 0, plan }
    }

    fn columns<'p>(&self, piece: &Piece<'p>) -> impl Iterator<Item = (u32, &'p [Span])> + use<'a, 'p>
    where
        'a: 'p,
    {
        let alone = piece.group.is_none().then(|| self.reserved.spans(piece.reg));
        (0..).zip(piece.group.into_iter().flat_map(|group| &group.columns).map(|column| &column[..]).chain(alone))
    }

    fn taken(&self, class: Class, column: &[Span]) -> RegSet {
        column.iter().fold(RegSet::EMPTY, |taken, &span| taken | self.plan.timelines[class].taken(span))
    }

    /// The registers of `class` where `piece` could start if nothing were taken.
    fn starts(&self, piece: &Piece, class: Class) -> RegSet {
        let aligned = piece.group.map_or(!RegSet::EMPTY, |group| RegSet::every(group.alignment, group.remainder));
        let mut starts = RegSet::below((self.limits[class] + 1).saturating_sub(piece.width()));
        if class == Class::Sgpr && piece.width() <= self.code.target.mask_dwords().into() {
            starts |= RegSet::one(Reg::VCC_INDEX.into());
        }
        starts & aligned
    }

    fn free_starts(&self, piece: &Piece, class: Class) -> RegSet {
        if piece.group.is_none() {
            return self.starts(piece, class) - self.taken(class, self.reserved.spans(piece.reg));
        }
        let blocked = self.columns(piece).map(|(index, column)| self.taken(class, column).shifted_down(index));
        blocked.fold(self.starts(piece, class), |free, blocked| free - blocked)
    }

    fn settle(&mut self, groups: &Groups, piece: &Piece, first: Place) {
        self.occupy(piece, first);
        self.give_homes(groups, piece, first);
    }

    fn occupy(&mut self, piece: &Piece, first: Place) {
        for (index, column) in self.columns(piece) {
            let register = RegSet::one(first.index() + index);
            column.iter().for_each(|&span| self.plan.timelines[first.class()].take(span, register));
        }
    }

    fn give_homes(&mut self, groups: &Groups, piece: &Piece, first: Place) {
        let class = first.class();
        piece.members().iter().for_each(|&reg| self.plan.homes[reg.index()] = first.plus(groups.column_of(reg)));
        if first != Place::VCC {
            self.plan.counts[class] = self.plan.counts[class].max(first.index() + piece.width());
        }
    }

    /// Settles `piece` at `preferred` if that is free, and otherwise as low as possible, best on a grid of its width.
    fn try_place(&mut self, groups: &Groups, piece: &Piece, preferred: Option<u32>) -> Option<u32> {
        let class = self.code.classes[piece.reg];
        let free = self.free_starts(piece, class);
        // Tiles are laid from the top, so that the odd registers are at the bottom, with the inputs.
        let tile = if self.strategy == Strategy::WidestFirst { 1 << piece.width().ilog2() } else { 1 };
        let tiled =
            || if tile > 1 { free.preferring(RegSet::every(tile, (self.limits[class] % tile) & !1)) } else { free };
        let first = preferred.filter(|&first| free.contains(first)).or_else(|| tiled().first())?;
        self.settle(groups, piece, Place::new(class, first));
        Some(first)
    }

    /// Keeps values off the registers that an instruction clobbers while it reads its sources and writes its results.
    fn place_clobbers(&mut self) {
        let code = self.code;
        for (point, inst) in insts_at(code, self.liveness).filter(|(_, inst)| !code.function.clobbers(inst).is_empty())
        {
            for class in Class::REGISTERS.into_iter().filter(|&class| self.limits[class] > 0) {
                self.plan.timelines[class].take(Span { start: point - 1, end: point + 1 }, code.clobbers(inst, class));
            }
        }
    }

    /// Gives VCC to the masks that must be there, and then to short-lived ones, for the sake of short encodings.
    fn place_masks(&mut self, groups: &Groups) {
        let (code, vcc) = (self.code, Place::VCC.index());
        let mut masks: Vec<Piece> = Vec::new();
        for (_, inst) in insts_at(code, self.liveness) {
            let Some(op) = inst.op().filter(|op| op.unit() == Unit::VectorAlu) else { continue };
            let slot = Slot::Def(if op.is(Traits::COMPARE) { 0 } else { 1 });
            let mask = code.function.defs(inst).iter().find(|part| part.slot == slot).and_then(|part| part.arg.reg());
            if let Some(mask) = mask.filter(|&mask| code.classes[mask] == Class::Sgpr) {
                let piece = piece(self.reserved, groups, mask);
                let gains = code.target.has_short_form(op) && piece.hull.end - piece.hull.start <= LONGEST_IN_VCC;
                masks.extend(piece.wish().map_or(gains, |wish| wish == vcc).then_some(piece));
            }
        }
        masks.sort_by_key(|piece| (piece.wish().is_none(), piece.hull.end));
        for piece in &masks {
            if self.free_starts(piece, Class::Sgpr).contains(vcc) {
                self.settle(groups, piece, Place::VCC);
            }
        }
    }

    /// Lower ranks are placed first. Within a rank the order is by time, in which lives without holes pack perfectly.
    fn rank(&self, piece: &Piece) -> u32 {
        let is_pinned = !self.code.pinned.is_empty() && piece.members().iter().any(|&reg| self.code.is_pinned(reg));
        match self.strategy {
            _ if piece.wish().is_some() => 0,
            _ if is_pinned => 1,
            Strategy::WidestFirst => piece.width().leading_zeros(),
            Strategy::TuplesByTime => 2 + u32::from(piece.width() == 1),
        }
    }

    /// `bundles` are worked out when a group first has to fall apart.
    fn place_registers(&mut self, groups: &Groups, mut pieces: Vec<Piece>, bundles: &mut Option<Groups<'a>>) {
        pieces.retain(|piece| self.plan.homes[piece.reg.index()] == Place::NOWHERE);
        pieces.sort_by_cached_key(|piece| u64::from(self.rank(piece)) << 32 | u64::from(piece.hull.start));
        for piece in &pieces {
            if self.try_place(groups, piece, piece.wish()).is_none() {
                let (code, liveness, reserved) = (self.code, self.liveness, self.reserved);
                let bundles = bundles.get_or_insert_with(|| coalesce::bundles(code, liveness, reserved));
                self.place_apart(groups, piece, bundles);
            }
        }
    }

    /// Places the bundles of a group one by one, each in line with the one before if it can be.
    fn place_apart(&mut self, groups: &Groups, whole: &Piece, bundles: &Groups) {
        let leads = |reg: &&VReg| bundles.group_of(**reg).is_none_or(|bundle| bundle.members[0] == **reg);
        let mut pieces: Vec<Piece> =
            whole.members().iter().filter(leads).map(|&reg| piece(self.reserved, bundles, reg)).collect();
        pieces.sort_by_key(|piece| (piece.width().leading_zeros(), piece.hull.start));
        let mut origin = None;
        for piece in &pieces {
            let offset = (groups.column_of(piece.reg) - bundles.column_of(piece.reg)) as u32;
            let in_line = origin.map(|origin| origin + offset);
            let mut first = self.try_place(bundles, piece, piece.wish().or(in_line));
            let moves = if first.is_none() { MOVES_FOR_MISFIT } else { (first != in_line).into() };
            let depth = self.code.function.blocks[self.liveness.block_at(piece.hull.start)].loop_depth;
            self.damage += moves * u64::from(piece.width()) * loop_weight(depth);
            if first.is_none() {
                self.plan.misfits[self.code.classes[piece.reg]] += piece.members().len() as u32;
                first = (piece.width() > 1).then(|| self.squeeze_in(bundles, piece)).flatten();
            }
            origin = first.and_then(|first| first.checked_sub(offset)).or(origin);
        }
    }

    /// Settles `piece` where it clashes in the fewest columns.
    fn squeeze_in(&mut self, groups: &Groups, piece: &Piece) -> Option<u32> {
        let class = self.code.classes[piece.reg];
        let taken: Vec<_> =
            self.columns(piece).map(|(at, column)| self.taken(class, column).shifted_down(at)).collect();
        let clashes = |first: &u32| taken.iter().filter(|taken| taken.contains(*first)).count();
        let first = self.starts(piece, class).iter().min_by_key(clashes)?;
        self.settle(groups, piece, Place::new(class, first));
        Some(first)
    }
}
