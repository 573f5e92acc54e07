//! One run of one function on one input, and whether one such run refines another.

use std::borrow::Cow;
use std::cell::RefCell;

use backedge_interp::embedding::{Births, Execution, Run, Settings, Stop, describe_callee};
use backedge_interp::{Limits, Program, Report, Stream};
use backedge_ir::Inst;

use crate::builtin::BuiltinCall;
use crate::decorate::Profile;
use crate::endless::is_trapped;
use crate::footprint::Footprint;
use crate::input::Input;
use crate::invent::Inventor;
use crate::view::{Deed, Difference, Event, Reach, Sight, View};
use crate::world::World;

const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How much of the output a witness shows.
const SHOWN_BYTES: usize = 60;

pub enum End {
    Returned(View),
    Unwound(View),
    Exited(i32),
    Aborted,
    /// An unknown function did not return.
    Left,
    Endless,
    /// A guard has failed.
    Deoptimized,
    /// Only for a target, whose undefined behaviour is shown in full.
    Undefined(Report),
    /// The source has undefined behaviour, at this instruction of the function at this position.
    Invalid(String, Option<(usize, Inst)>),
    TooLong,
    /// The run proves nothing, for this reason.
    Open(String),
}

pub struct Trace {
    events: Vec<Event>,
    output: [Vec<u8>; 2],
    pub end: End,
    pub steps: u64,
    pub builtin_calls: Vec<BuiltinCall>,
    /// The names of the globals that the run met.
    pub globals: Vec<Vec<u8>>,
    pub footprint: Footprint,
    /// The input grew too late for this run to be that of the whole input.
    pub is_belated: bool,
    pub births: Births,
}

pub enum Role<'a> {
    /// The source, making up its input.
    Inventing(Inventor),
    Source,
    /// The source, noting what each instruction does.
    Profiling(&'a mut Profile),
    /// The target, held to this run of the source.
    Target(&'a Trace),
}

/// What to run.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub position: usize,
    /// Whether this is `main`, run as a program.
    pub is_program: bool,
    pub unknown: &'a [Vec<u8>],
    pub limits: Limits,
}

/// Returns the input too, as it may have grown.
pub fn trace<'a>(program: &'a Program, entry: Entry<'a>, input: &'a Input, role: Role<'a>) -> (Trace, Option<Input>) {
    let mut output = [Vec::new(), Vec::new()];
    let mut collect = |stream: Stream, bytes: &[u8]| {
        output[stream as usize].extend_from_slice(bytes);
        if output[stream as usize].len() > MAX_OUTPUT_BYTES {
            Err(std::io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(())
        }
    };
    let (inventor, profile, model) = match role {
        Role::Inventing(inventor) => (Some(inventor), None, None),
        Role::Source => (None, None, None),
        Role::Profiling(profile) => (None, Some(profile), None),
        Role::Target(model) => (None, None, Some(model)),
    };
    let world = RefCell::new(World {
        input: Cow::Borrowed(input),
        inventor,
        objects: Vec::new(),
        unknown: entry.unknown,
        shares_variables: !entry.is_program && program.global_named(b"llvm.global_ctors").is_none(),
        globals: Vec::new(),
        events: Vec::new(),
        builtin_calls: Vec::new(),
        is_belated: false,
        next_answer: 0,
        profile,
    });
    let is_observed = world.borrow().profile.is_some();
    let settings =
        Settings { limits: entry.limits, seed: input.seed, tracks_nondeterminism: model.is_none(), is_observed };
    program.set_vscale(input.vscale.unwrap_or(1));
    let (end, steps, footprint, births) = Execution::with(program, settings, &world, &mut collect, |execution| {
        let end = perform(execution, &world, entry, model)
            .unwrap_or_else(|stop| end_after(*stop, execution, &world.borrow(), model.is_some()));
        (end, execution.steps_taken(), Footprint::of(execution, &world.borrow()), execution.take_births())
    });
    let World { input, globals, events, builtin_calls, is_belated, .. } = world.into_inner();
    let globals = globals.into_iter().map(|id| program.module().global_name_bytes(id).to_vec()).collect();
    let grown = if let Cow::Owned(input) = input { Some(input) } else { None };
    (Trace { events, output, end, steps, builtin_calls, globals, footprint, is_belated, births }, grown)
}

fn perform(execution: &mut Execution, world: &RefCell<World>, entry: Entry, model: Option<&Trace>) -> Run<End> {
    let program = execution.program();
    let parameters = if entry.is_program { Vec::new() } else { program.parameters(entry.position) };
    world.borrow_mut().invent_arguments(&parameters);
    world.borrow_mut().place_objects(execution)?;
    // Arguments may point to variables. And what the source wrote must be compared even if the target does not name it.
    let shared: Vec<Vec<u8>> = world.borrow().input.objects.iter().filter_map(|it| it.global.clone()).collect();
    let globals =
        shared.iter().chain(model.iter().flat_map(|it| &it.globals)).filter_map(|it| program.global_named(it));
    execution.initialize_variables(globals.filter(|&id| program.module().global(id).header().is_none()))?;
    if entry.is_program {
        return execution.run_main(entry.position, &[b"program".to_vec()]).map(End::Exited);
    }
    let mut arguments = world.borrow().arguments(&parameters)?;
    let result = execution.run_function(entry.position, &mut arguments)?;
    let shown = result.into_iter().map(|(leaf, value)| (leaf, value, Sight::Contents));
    world.borrow().view(execution, shown, Reach::Caller).map(End::Returned)
}

fn end_after(stop: Stop, execution: &mut Execution, world: &World, is_target: bool) -> End {
    match stop {
        Stop::Exit(status) => End::Exited(status),
        Stop::Abort => End::Aborted,
        Stop::Left => End::Left,
        Stop::Spins => End::Endless,
        Stop::Unwound => world.view(execution, [].into_iter(), Reach::Public).map_or(End::TooLong, End::Unwound),
        Stop::Deoptimized => End::Deoptimized,
        Stop::Undefined { check, message, poison } if is_target => {
            End::Undefined(execution.report(message, check, poison))
        }
        Stop::Undefined { message, .. } => End::Invalid(message, execution.current_inst()),
        Stop::OutOfSteps if is_target && stands_trapped(execution) => End::Endless,
        Stop::OutOfSteps | Stop::Output(_) => End::TooLong,
        Stop::Unsupported(what) => End::Open(format!("not supported: {what}")),
        Stop::Jumps(_) => End::Open("not supported: longjmp".into()),
        Stop::Doubt(reason) => End::Open(reason.into()),
    }
}

fn stands_trapped(execution: &Execution) -> bool {
    execution.current_inst().is_some_and(|(position, inst)| {
        let func = &execution.program().functions()[position];
        is_trapped(func, func.block_of(inst))
    })
}

impl Deed {
    fn describe(&self) -> String {
        match self {
            Self::Call(callee) => format!("calls {}", describe_callee(callee)),
            Self::Volatile { size, writes } => {
                format!("makes a volatile {} of {size} bytes ", if *writes { "store" } else { "load" })
            }
        }
    }
}

impl Event {
    fn describe(&self, input: &Input) -> String {
        format!("{}({})", self.deed.describe(), self.view.describe_values(input))
    }
}

/// What each side does, where the two differ.
fn tell(deed: &str, difference: Difference) -> Difference {
    let [source, target] = [&difference.source, &difference.target].map(|it| match &difference.place {
        Some(place) => format!("{} with {it} at {place}", deed.trim_end()),
        None => format!("{deed}({it})"),
    });
    Difference { source, target, ..difference }
}

fn differ(source: String, target: String) -> Option<Difference> {
    Some(Difference { place: None, cell: None, source, target, poison: None })
}

impl Trace {
    pub fn is_conclusive(&self) -> bool {
        !matches!(self.end, End::Undefined(_) | End::Invalid(..) | End::TooLong | End::Open(_))
    }

    pub fn event_count(&self) -> usize {
        self.events.len()
    }

    fn describe_end(&self, input: &Input) -> String {
        match &self.end {
            End::Returned(view) => format!("returns ({})", view.describe_values(input)),
            End::Unwound(_) => "unwinds".into(),
            End::Exited(status) => format!("exits with the status {status}"),
            End::Aborted => "aborts".into(),
            End::Left => {
                format!("{}, which does not return", self.events.last().map_or(String::new(), |it| it.describe(input)))
            }
            End::Endless => "never ends".into(),
            End::Deoptimized => "deoptimizes".into(),
            End::Undefined(report) => format!("has undefined behaviour: {report}"),
            End::Invalid(message, _) => format!("has undefined behaviour: {message}"),
            End::TooLong => "goes on".into(),
            End::Open(reason) => format!("goes on, but {reason}"),
        }
    }

    /// What this run of the source does and what the target's does, if the latter is no refinement.
    pub fn difference(&self, target: &Self, input: &Input) -> Option<Difference> {
        if let End::Undefined(_) = target.end {
            return differ(self.describe_end(input), target.describe_end(input));
        }
        let [mut ours, mut theirs] = [self, target].map(|trace| trace.events.iter().filter(|event| event.is_ordered));
        loop {
            match (ours.next(), theirs.next()) {
                (Some(a), Some(b)) if a.deed != b.deed => return differ(a.describe(input), b.describe(input)),
                (Some(a), Some(b)) => {
                    if let Some(difference) = a.view.difference(&b.view, input) {
                        return Some(tell(&a.deed.describe(), difference));
                    }
                }
                (None, Some(extra)) => return differ(self.describe_end(input), extra.describe(input)),
                (Some(lost), None) if target.is_conclusive() => {
                    return differ(lost.describe(input), target.describe_end(input));
                }
                _ => break,
            }
        }
        for event in target.events.iter().filter(|event| !event.is_ordered) {
            let mut made = self.events.iter().filter(|it| it.deed == event.deed).peekable();
            if let Some(first) = made.peek().copied()
                && made.all(|it| it.view.difference(&event.view, input).is_some())
            {
                return first.view.difference(&event.view, input).map(|it| tell(&event.deed.describe(), it));
            }
        }
        for (ours, theirs) in self.output.iter().zip(&target.output) {
            if !ours.starts_with(theirs) || (target.is_conclusive() && ours != theirs) {
                let same = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
                let start = memchr::memrchr(b'\n', &ours[..same])
                    .map_or(0, |it| it + 1)
                    .max(same.saturating_sub(SHOWN_BYTES / 2));
                let tell = |trace: &Self, text: &[u8]| match &text[start..text.len().min(start + SHOWN_BYTES)] {
                    [] => format!("prints nothing more, and {}", trace.describe_end(input)),
                    shown => format!("prints \"{}\"", shown.escape_ascii()),
                };
                return differ(tell(self, ours), tell(target, theirs));
            }
        }
        match (&self.end, &target.end) {
            (End::Returned(a), End::Returned(b)) => a.difference(b, input).map(|it| tell("returns ", it)),
            (End::Unwound(a), End::Unwound(b)) => a.difference(b, input).map(|it| tell("unwinds ", it)),
            (End::Exited(a), End::Exited(b)) if a == b => None,
            (End::Aborted, End::Aborted)
            | (End::Left, End::Left)
            | (End::Endless, End::Endless)
            | (End::Deoptimized, End::Deoptimized)
            | (_, End::TooLong | End::Open(_)) => None,
            _ => differ(self.describe_end(input), target.describe_end(input)),
        }
    }
}
