//! `--report-hints`: one line for each request in the input, with what became of it.

use backedge_ir::{Function, Hints, Md, MdOperand, Module, PropertyKind};
use backedge_text::describe_constant;
use rustc_hash::{FxHashMap, FxHashSet};

/// What passes have said of each property of each loop id of the input.
#[derive(Default)]
pub(super) struct Verdicts(FxHashMap<(Md, Md), Result<String, String>>);

impl Verdicts {
    pub fn record(&mut self, module: &Module, hints: &Hints, family: &str, outcome: Result<&str, &str>) {
        let Some(origin) = hints.origin() else { return };
        for request in hints.of_kind(module, PropertyKind::Request) {
            if module.md_tag(request).is_some_and(|name| name.starts_with(family.as_bytes())) {
                // One copy of a loop that was refused matters more than others that were not.
                if self.get(origin, request).is_none_or(|verdict| verdict.is_ok()) {
                    self.0.insert((origin, request), outcome.map(str::to_owned).map_err(str::to_owned));
                }
            }
        }
    }

    pub fn get(&self, origin: Md, request: Md) -> Option<Result<&str, &str>> {
        self.0.get(&(origin, request)).map(|verdict| verdict.as_deref().map_err(String::as_str))
    }
}

/// The hints of each loop of the input, and why any belong to no loop.
pub(super) struct Requests(Vec<(Hints, Option<&'static str>)>);

impl Requests {
    pub fn of(func: &Function) -> Self {
        let (mut func, module) = (func.clone(), func.module);
        let unowned =
            |warning: backedge_ir::HintWarning| Some((Hints::from_id(module, warning.id)?, Some(warning.reason)));
        let owned: Vec<_> = all_hints(&mut func).into_iter().map(|hints| (hints, None)).collect();
        Self(owned.into_iter().chain(func.take_hint_warnings().into_iter().filter_map(unowned)).collect())
    }

    pub fn report(&self, func: &Function, verdicts: &Verdicts) -> String {
        let module = func.module;
        let carried = |hints: &Hints| hints.all_requests(module).into_iter().zip(std::iter::repeat(hints.origin()));
        let survivors: FxHashSet<(Md, Option<Md>)> = all_hints(&mut func.clone()).iter().flat_map(carried).collect();
        let mut lines = String::new();
        for (hints, unowned) in &self.0 {
            let place = hints.location(module).map(|location| format!("{location}: ")).unwrap_or_default();
            for request in hints.all_requests(module) {
                let recorded = hints.origin().and_then(|origin| verdicts.get(origin, request));
                let verdict = match (unowned, recorded) {
                    (Some(reason), _) => format!("refused: it belongs to no loop, as {reason}"),
                    (_, Some(Ok(how))) => format!("applied: {how}"),
                    (_, Some(Err(why))) => format!("refused: {why}"),
                    _ if survivors.contains(&(request, hints.origin())) => "passed on to LLVM".into(),
                    _ => "gone with its loop".into(),
                };
                lines +=
                    &format!("hint: {place}in function '{}': {}: {verdict}\n", func.name(), spelling(module, request));
            }
        }
        lines
    }
}

fn all_hints(func: &mut Function) -> Vec<Hints> {
    func.lift_edge_data();
    let loops = func.loops();
    loops.all().map(|id| func.loop_hints(loops.header(id)).clone()).collect()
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
