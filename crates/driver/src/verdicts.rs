//! `--report-hints`: one line for each request in the input, with what became of it.

use backedge_ir::{Function, Hints, Md, MdOperand, Module};
use backedge_passes::context::Verdicts;
use backedge_text::describe_constant;

use backedge_passes::pragmas::unroll::requests::JAM;

/// What LLVM's passes note on a loop for each other. No user asked for it, or could mend it.
const LEFT_BY_LLVM: [&[u8]; 4] = [
    b"llvm.loop.estimated_trip_count",
    b"llvm.loop.isvectorized",
    b"llvm.loop.peeled.count",
    b"llvm.loop.unroll.runtime.disable",
];

pub(super) fn is_asked(module: &Module, request: Md) -> bool {
    module.md_tag(request).is_none_or(|name| !LEFT_BY_LLVM.contains(&name))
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
    unowned: Option<&'static str>,
    /// The ids of the loops directly inside.
    inner_origins: Vec<Option<Md>>,
}

pub(super) struct Requests(Vec<Asked>);

impl Requests {
    pub fn of(func: &Function) -> Self {
        let (mut func, module) = (func.clone(), func.module);
        let mut all = all_hints(&mut func);
        all.extend(func.take_hint_warnings().into_iter().filter_map(|warning| {
            let hints = Hints::from_id(module, warning.id)?;
            Some(Asked { hints, unowned: Some(warning.reason), inner_origins: Vec::new() })
        }));
        Self(all)
    }

    pub fn report(&self, func: &Function, verdicts: &Verdicts) -> String {
        let module = func.module;
        let mut lines = String::new();
        for Asked { hints, unowned, inner_origins } in &self.0 {
            let place = hints.location(module).map(|location| format!("{location}: ")).unwrap_or_default();
            let mut say = |request, origins: &[Option<Md>], refusal: Option<&str>| {
                let recorded = origins.iter().find_map(|&origin| verdicts.get(origin, request));
                let survives =
                    origins.iter().chain([&hints.origin()]).any(|&it| verdicts.survivors.contains(&(it, request)));
                let verdict = match (unowned, refusal.map(Err).or(recorded)) {
                    (Some(reason), _) => format!("refused: it belongs to no loop, as {reason}"),
                    (_, Some(Ok(how))) => format!("applied: {how}"),
                    (_, Some(Err(why))) => format!("refused: {why}"),
                    _ if survives => "passed on to LLVM".into(),
                    _ => "gone with its loop".into(),
                };
                lines +=
                    &format!("hint: {place}in function '{}': {}: {verdict}\n", func.name(), spelling(module, request));
            };
            let own = hints.all_requests(module);
            own.iter()
                .filter(|&&request| is_asked(module, request))
                .for_each(|&request| say(request, &[hints.origin()], None));
            let is_jam_refused = own.iter().any(|&request| {
                module.md_tag(request).is_some_and(|name| name.starts_with(JAM.0.as_bytes()))
                    && verdicts.get(hints.origin(), request).is_some_and(|verdict| verdict.is_err())
            });
            for request in hints.requests_for_inner_loop(module) {
                say(request, inner_origins, is_jam_refused.then_some("it is for the inner loop once that is jammed"));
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
    let name = name.strip_prefix("llvm.loop.").unwrap_or(&name).escape_debug();
    let argument = |operand: &MdOperand| {
        if let MdOperand::Constant(value) = *operand { Some(describe_constant(module, value)) } else { None }
    };
    let arguments: Vec<String> = module.md_operands(request).iter().filter_map(argument).collect();
    if arguments.is_empty() { name.to_string() } else { format!("{name}({})", arguments.join(", ")) }
}
