//! `--report-hints`: one line for each request in the input, with what became of it.

use backedge_ir::{Function, Hints, Md, MdOperand, Module, Property, Stray, Transform};
use backedge_passes::context::{Verdict, Verdicts};
use backedge_text::describe_constant;

/// Whether a user has written it, and can be told what has become of it.
pub(super) fn is_asked(module: &Module, request: Md) -> bool {
    Property::of(module, request).is_asked()
}

/// This must come before hints are lowered, which gives a new id to each that has changed or is a copy.
pub fn note_survivors(verdicts: &mut Verdicts, func: &Function) {
    for Asked { hints, .. } in all_hints(&mut func.clone()) {
        let requests = [hints.all_requests(func.module), hints.requests_for_inner_loop(func.module)].concat();
        verdicts.survivors.extend(requests.into_iter().map(|request| (hints.origin(), request)));
    }
}

/// The hints of one loop of the input.
struct Asked {
    hints: Hints,
    /// Why they belong to no loop.
    unowned: Option<Stray>,
    /// The ids of the loops directly inside.
    inner_origins: Vec<Option<Md>>,
}

pub(super) struct Requests {
    function: String,
    loops: Vec<Asked>,
}

impl Requests {
    pub fn of(func: &Function) -> Self {
        let (mut func, module) = (func.clone(), func.module);
        let mut all = all_hints(&mut func);
        all.extend(func.take_hint_warnings().into_iter().filter_map(|warning| {
            let hints = Hints::from_id(module, warning.id)?;
            Some(Asked { hints, unowned: Some(warning.reason), inner_origins: Vec::new() })
        }));
        Self { function: func.name().into_owned(), loops: all }
    }

    pub fn report(&self, module: &Module, verdicts: &Verdicts) -> String {
        let mut lines = String::new();
        for Asked { hints, unowned, inner_origins } in &self.loops {
            let place = hints.location(module).map(|location| format!("{location}: ")).unwrap_or_default();
            let mut say = |request, origins: &[Option<Md>], waits_in_vain: bool| {
                let recorded = origins.iter().find_map(|&origin| verdicts.get(origin, request));
                let survives =
                    origins.iter().chain([&hints.origin()]).any(|&it| verdicts.survivors.contains(&(it, request)));
                let verdict = match (unowned, recorded) {
                    (Some(reason), _) => format!("refused: it belongs to no loop, as {reason}"),
                    _ if waits_in_vain => "refused: it is for the inner loop once that is jammed".into(),
                    (_, Some(verdict)) if verdict.is_met() => format!("applied: {verdict}"),
                    (_, Some(verdict)) => format!("refused: {verdict}"),
                    _ if survives => "passed on to LLVM".into(),
                    _ => "gone with its loop".into(),
                };
                lines += &format!(
                    "hint: {place}in function '{}': {}: {verdict}\n",
                    self.function,
                    spelling(module, request)
                );
            };
            let own = hints.all_requests(module);
            own.iter()
                .filter(|&&request| is_asked(module, request))
                .for_each(|&request| say(request, &[hints.origin()], false));
            let is_jam_refused = own.iter().any(|&request| {
                matches!(verdicts.get(hints.origin(), request), Some(Verdict::Refused(Transform::Jam, _)))
            });
            for request in hints.requests_for_inner_loop(module) {
                say(request, inner_origins, is_jam_refused);
            }
        }
        lines
    }
}

fn all_hints(func: &mut Function) -> Vec<Asked> {
    func.lift_edge_data();
    let loops = func.loops();
    let hints = |id| func.loop_hints(loops.header(id));
    let inner_origins = |id| loops.children(id).iter().map(|&inner| hints(inner).origin()).collect();
    loops.all().map(|id| Asked { hints: hints(id).clone(), unowned: None, inner_origins: inner_origins(id) }).collect()
}

/// Such as `unroll.count(4)`.
fn spelling(module: &Module, request: Md) -> String {
    let name = String::from_utf8_lossy(module.md_tag(request).unwrap_or_default());
    let name = name.strip_prefix(Property::PREFIX).unwrap_or(&name).escape_debug();
    let argument = |operand: &MdOperand| {
        if let MdOperand::Constant(value) = *operand { Some(describe_constant(module, value)) } else { None }
    };
    let arguments: Vec<String> = module.md_operands(request).iter().filter_map(argument).collect();
    if arguments.is_empty() { name.to_string() } else { format!("{name}({})", arguments.join(", ")) }
}
