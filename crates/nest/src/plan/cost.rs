//! The cost model: the cycles that one run of a kernel's statements takes, on average, under a schedule.
//!
//! The processor's share is the greatest of throughput and latency, with spills. Memory's share is the cache lines that
//! cross each level, found from the outermost loop whose iterations each fit that level.

use super::kernel::{Kernel, LINE_BYTES, Loops, Reference, Stride};
use super::target::Target;

const LOADS_PER_CYCLE: f64 = 2.0;
const OPERATIONS_PER_CYCLE: f64 = 2.0;
const INSTRUCTIONS_PER_CYCLE: f64 = 4.5;
/// A wide access that may be unaligned often touches two lines.
const UNALIGNED_FACTOR: f64 = 1.4;
/// The instructions at which a block would take twice its time, for want of registers and decoded instructions.
const LONG_BLOCK: f64 = 1000.0;
/// For entering and leaving an inner loop, with its mispredicted last branch.
const LOOP_CYCLES: f64 = 10.0;
/// For each value that finds no register: a store and a load, which the next use waits for.
const SPILL_CYCLES: f64 = 2.0;
/// For a line that a prefetcher brings into the first and into the second level.
const LINE_CYCLES: [f64; 2] = [1.5, 4.0];
/// How much dearer a line is that lies on a page of its own.
const SCATTER_FACTOR: f64 = 3.0;
/// What a short run of bytes takes of each level at the least, as strides map such runs to few sets and many pages.
const LEAST_RUN_BYTES: [f64; 2] = [1536.0, 1536.0];
/// How many vectors one iteration of a loop handles that LLVM has vectorized.
const LLVM_INTERLEAVING: f64 = 4.0;

/// A loop of a schedule: it walks one of the kernel's variables, by its depth, in steps of this size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub depth: usize,
    pub size: f64,
}

/// How many values of one variable run together.
pub type LaneCount = Option<(usize, f64)>;

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Outermost first.
    pub steps: Vec<Step>,
    pub jam: LaneCount,
    pub vector: LaneCount,
    /// The references that are copied into buffers, and the number of steps outside that.
    pub packed: Vec<usize>,
    pub packed_at: usize,
}

pub struct Estimator<'a> {
    pub target: &'a Target,
    pub kernel: &'a Kernel,
    /// How many values each variable takes.
    pub extents: &'a [f64],
}

impl Estimator<'_> {
    pub fn cycles(&self, schedule: &Schedule) -> f64 {
        let (processor, memory) = (self.processor_cycles(schedule), self.memory_cycles(schedule));
        processor.max(memory) + processor.min(memory) / 2.0
    }

    /// With what LLVM's vectorizer makes of an innermost loop that is left to it.
    pub fn processor_cycles(&self, schedule: &Schedule) -> f64 {
        let own = self.block_cycles(schedule, true);
        let Some(inner) = self.innermost(schedule).filter(|_| schedule.vector.is_none() && self.target.vector_bits > 0)
        else {
            return own;
        };
        let width = LLVM_INTERLEAVING * f64::from(self.target.vector_bits / self.kernel.widest).max(1.0);
        let is_parallel = self.kernel.latencies[inner.depth] == 0.0 || self.kernel.is_reducible[inner.depth];
        let is_possible = is_parallel && !self.kernel.has_effects;
        if !is_possible || self.extent(schedule, schedule.steps.len() - 1, inner.depth) < 2.0 * width {
            return own;
        }
        let mut vectorized = Schedule { vector: Some((inner.depth, width)), ..schedule.clone() };
        vectorized.steps.last_mut().expect("there is an innermost loop").size = width;
        own.min(self.block_cycles(&vectorized, false))
    }

    fn innermost(&self, schedule: &Schedule) -> Option<Step> {
        (0..schedule.steps.len())
            .rev()
            .find(|&position| self.trips(schedule, position) > 1.0)
            .map(|position| schedule.steps[position])
    }

    /// How many values a variable takes in one run of the loops from this position on.
    fn extent(&self, schedule: &Schedule, position: usize, depth: usize) -> f64 {
        schedule.steps[..position]
            .iter()
            .filter(|step| step.depth == depth)
            .map(|step| step.size)
            .fold(self.extents[depth], f64::min)
    }

    fn trips(&self, schedule: &Schedule, position: usize) -> f64 {
        let step = schedule.steps[position];
        (self.extent(schedule, position, step.depth) / step.size).max(1.0)
    }

    /// How many runs of the statements' block a value serves that varies with these loops.
    fn reuse(&self, schedule: &Schedule, varies: Loops) -> f64 {
        let is_idle = |&position: &usize| {
            varies >> schedule.steps[position].depth & 1 == 0 || self.trips(schedule, position) == 1.0
        };
        (0..schedule.steps.len()).rev().take_while(is_idle).map(|position| self.trips(schedule, position)).product()
    }

    fn block_cycles(&self, schedule: &Schedule, is_ours: bool) -> f64 {
        let (kernel, target) = (self.kernel, self.target);
        let lanes = |count: LaneCount, varies: Loops| count.filter(|it| varies >> it.0 & 1 == 1).map(|it| it.1);
        let registers =
            |width: f64, bits: u32| (width * f64::from(bits) / f64::from(target.vector_bits.max(64))).max(1.0);
        let (mut loads, mut stores, mut arithmetic, mut live) = (0.0, 0.0, 0.0, if target.has_fma { 1.0 } else { 2.0 });
        for operation in &kernel.operations {
            let per_copy = match lanes(schedule.vector, operation.varies) {
                Some(width) if operation.has_vector_form => registers(width, operation.bits) * operation.cycles,
                Some(width) => width * (operation.cycles + 2.0),
                None => operation.cycles,
            };
            arithmetic += per_copy * lanes(schedule.jam, operation.varies).unwrap_or(1.0)
                / self.reuse(schedule, operation.varies);
        }
        if !target.has_fma {
            arithmetic *= 1.5;
        }
        for (index, reference) in kernel.references.iter().enumerate() {
            let (copies, reuse) = (lanes(schedule.jam, reference.varies), self.reuse(schedule, reference.varies));
            let (accesses, shuffles, held) = match schedule.vector.zip(lanes(schedule.vector, reference.varies)) {
                Some(((depth, _), width)) => {
                    let whole = registers(width, reference.bits);
                    let is_dense = reference.strides[depth] == Stride::Near(f64::from(reference.bits / 8))
                        || schedule.packed.contains(&index);
                    // LLVM loads a near stride whole, and picks the lanes out.
                    let is_interleaved = !is_ours && matches!(reference.strides[depth], Stride::Near(_));
                    let held = registers(width, kernel.widest);
                    if is_dense {
                        let is_aligned =
                            reference.is_scalar || schedule.packed.contains(&index) || target.vector_bits < 256;
                        (if is_aligned { whole } else { whole * UNALIGNED_FACTOR }, 0.0, held)
                    } else if is_interleaved {
                        (whole, 2.0 * whole, held)
                    } else {
                        (width, width, held)
                    }
                }
                None => (1.0, f64::from(u8::from(schedule.vector.is_some() && !target.has_broadcast_load)), 1.0),
            };
            let share = copies.unwrap_or(1.0) / reuse;
            *(if reference.writes { &mut stores } else { &mut loads }) += accesses * share;
            arithmetic += shuffles * share;
            let is_accumulator = reuse > 1.0 && reference.writes;
            let is_written =
                || kernel.references.iter().any(|it| it.writes && it.access.is_same_cell(&reference.access));
            if is_accumulator || (!is_written() && (reuse > 1.0 || (schedule.jam.is_some() && copies.is_none()))) {
                live += held * copies.unwrap_or(1.0);
            }
        }
        let spills = SPILL_CYCLES * (live - f64::from(target.registers)).max(0.0);
        let (width, copies) = (schedule.vector.map_or(1.0, |it| it.1), schedule.jam.map_or(1.0, |it| it.1));
        let branches =
            if kernel.has_branches && (is_ours || schedule.vector.is_none()) { 2.0 * width * copies } else { 0.0 };
        let instructions = loads + stores + arithmetic + 2.0;
        let throughput =
            [loads / LOADS_PER_CYCLE, stores, arithmetic / OPERATIONS_PER_CYCLE, instructions / INSTRUCTIONS_PER_CYCLE];
        // No unit is kept busy in every cycle.
        let contention = (loads + 2.0 * stores) / 10.0 + instructions / 50.0;
        let (latency, trips) = self.innermost(schedule).map_or((0.0, 1.0), |inner| {
            let repeats = if schedule.jam.is_some_and(|it| it.0 == inner.depth) { copies } else { 1.0 };
            (kernel.latencies[inner.depth] * repeats, self.reuse(schedule, !(1 << inner.depth)))
        });
        let cycles =
            throughput.into_iter().fold(latency, f64::max) + contention + spills + branches + LOOP_CYCLES / trips;
        let cycles = cycles * (1.0 + instructions / LONG_BLOCK);
        cycles / (width * copies) + self.packing_cycles(schedule)
    }

    /// What the copying adds to each run of the statements.
    fn packing_cycles(&self, schedule: &Schedule) -> f64 {
        let copying = |&index: &usize| {
            let reference = &self.kernel.references[index];
            let others = (0..self.extents.len()).filter(|&depth| reference.varies >> depth & 1 == 0);
            let is_dense = schedule.vector.is_some_and(|it| matches!(reference.strides[it.0], Stride::Near(_)));
            (if is_dense { 0.5 } else { 1.2 })
                / others.map(|depth| self.extent(schedule, schedule.packed_at, depth)).product::<f64>()
        };
        schedule.packed.iter().map(copying).sum()
    }

    /// The runs of adjacent bytes that a reference touches in the loops from this position on: their number and length.
    fn runs(&self, schedule: &Schedule, position: usize, reference: &Reference) -> (f64, f64) {
        let (mut dimensions, mut bytes) = ([1.0; 16], f64::from(reference.bits / 8));
        if reference.is_scalar {
            let varying = (0..self.extents.len()).filter(|&depth| reference.varies >> depth & 1 == 1);
            return (
                1.0,
                varying
                    .map(|depth| self.extent(schedule, position.max(self.buffered_from(schedule, reference)), depth))
                    .product::<f64>()
                    * bytes,
            );
        }
        for (depth, stride) in reference.strides.iter().enumerate() {
            let further = self.extent(schedule, position, depth) - 1.0;
            match *stride {
                Stride::None => {}
                Stride::Near(step) => bytes += step * further,
                Stride::Far(dimension) => dimensions[dimension % 16] += further,
            }
        }
        (dimensions.iter().product(), bytes)
    }

    /// The position of the outermost loop across whose iterations an expanded scalar is kept.
    fn buffered_from(&self, schedule: &Schedule, reference: &Reference) -> usize {
        schedule.steps.iter().position(|step| reference.varies >> step.depth & 1 == 0).unwrap_or(schedule.steps.len())
    }

    /// What the expanded scalars take of the stack.
    pub fn buffer_bytes(&self, schedule: &Schedule) -> f64 {
        let scalars = self.kernel.references.iter().filter(|it| it.is_scalar && it.has_own_lines);
        scalars.map(|it| self.runs(schedule, 0, it).1).sum()
    }

    fn memory_cycles(&self, schedule: &Schedule) -> f64 {
        let count = schedule.steps.len();
        let references = || self.kernel.references.iter().enumerate().filter(|it| it.1.has_own_lines);
        let runs_in_all: f64 = self.extents.iter().product();
        let level = |(level, capacity): (usize, u64)| {
            let footprint = |position: usize| -> f64 {
                let bytes = |(index, reference): (usize, &Reference)| {
                    let (runs, bytes) = self.runs(schedule, position, reference);
                    let is_packed = schedule.packed.contains(&index) && position >= schedule.packed_at;
                    runs * if is_packed { bytes } else { bytes.max(LEAST_RUN_BYTES[level]) }
                };
                references().map(bytes).sum()
            };
            // What one iteration of a loop leaves in the cache, the next finds there.
            let fitting = (0..=count).find(|&position| footprint(position) <= capacity as f64).unwrap_or(count + 1);
            let cycles = |(index, reference): (usize, &Reference)| {
                let is_packed = schedule.packed.contains(&index);
                let position = fitting.saturating_sub(1);
                if reference.is_scalar && (level > 0 || position < self.buffered_from(schedule, reference)) {
                    return 0.0;
                }
                let repeats: f64 = (0..position).map(|outer| self.trips(schedule, outer)).product();
                let (runs, bytes) = self.runs(schedule, position, reference);
                let run_bytes = if is_packed {
                    self.runs(schedule, schedule.packed_at, reference).1
                } else {
                    self.streak(schedule, reference)
                };
                let scatter = 1.0 + (SCATTER_FACTOR - 1.0) * LINE_BYTES / run_bytes.max(LINE_BYTES);
                let is_written =
                    self.kernel.references.iter().any(|it| it.writes && it.access.array == reference.access.array);
                repeats
                    * runs
                    * (bytes / LINE_BYTES).max(1.0)
                    * LINE_CYCLES[level]
                    * scatter
                    * if is_written { 1.5 } else { 1.0 }
            };
            references().map(cycles).sum::<f64>()
        };
        [self.target.l1_bytes, self.target.l2_bytes].into_iter().enumerate().map(level).sum::<f64>() / runs_in_all
    }

    /// How many adjacent bytes a reference walks through before it jumps.
    fn streak(&self, schedule: &Schedule, reference: &Reference) -> f64 {
        let jumps = |&position: &usize| {
            matches!(reference.strides[schedule.steps[position].depth], Stride::Far(_))
                && self.trips(schedule, position) > 8.0
        };
        self.runs(schedule, (0..schedule.steps.len()).rfind(jumps).map_or(0, |position| position + 1), reference).1
    }
}
