//! Why a request was refused, in terms of the program: the variable, the line or the flag, and what would help.

use std::path::PathBuf;
use std::sync::LazyLock;

use backedge_ir::{Function, Inst, Loop, Op, Value, ValueKind};
use backedge_passes::context::Obstacle;
use backedge_toolchain::pragmas;
use regex_lite::Regex;

use super::ledger::{Reason, Verdict};
use crate::helper::protocol::Remark;
use crate::invocation::Invocation;

pub const NO_REASON: &str = "LLVM gives no reason";
const IF_APART: &str = "if they never do, declare the pointers restrict";
const IF_INDEPENDENT: &str = "if no iteration depends on another, write '#pragma clang loop vectorize(assume_safety)'";
const NO_ERRNO: &str = "compile with -fno-math-errno";
/// How many steps an address is followed back to its variable.
const MAX_STEPS: usize = 32;

/// Calls that the compiler itself puts into loops, because of a flag.
struct Intruder {
    callees: &'static [&'static str],
    /// The last is named if the command has none.
    flags: &'static [&'static str],
    effect: &'static str,
}

const INTRUDERS: [Intruder; 5] = [
    Intruder {
        callees: &["llvm.experimental.constrained."],
        flags: &[
            "-frounding-math",
            "-ffp-model=strict",
            "-ftrapping-math",
            "-ffp-exception-behavior=",
            "'#pragma STDC FENV_ACCESS'",
        ],
        effect: "fixes the order of its floating-point operations",
    },
    Intruder {
        callees: &["llvm.ubsantrap", "__ubsan_handle_"],
        flags: &["-ftrapv", "-fsanitize=", "a sanitizer"],
        effect: "adds checks that can stop the program in any iteration",
    },
    Intruder {
        callees: &["llvm.fake.use"],
        flags: &["-Og", "-fextend-variable-liveness"],
        effect: "keeps each of its variables alive for the debugger",
    },
    Intruder {
        callees: &["__cyg_profile_func_"],
        flags: &["-finstrument-functions"],
        effect: "adds calls to each function that is inlined into it",
    },
    Intruder { callees: &["__sanitizer_cov_"], flags: &["-fsanitize-coverage="], effect: "adds calls to it" },
];

/// The globals in which an instrumented program counts.
const COUNTERS: [&[u8]; 3] = [b"__profc_", b"__profbm_", b"__llvm_gcov_ctr"];

/// A loop whose request was refused.
pub struct Scene<'a, 'm> {
    pub func: &'a Function<'m>,
    pub id: Loop,
    pub invocation: &'a Invocation,
}

impl<'a, 'm> Scene<'a, 'm> {
    /// The loop whose header is at this position among the blocks.
    pub fn at(func: &'a Function<'m>, header: usize, invocation: &'a Invocation) -> Option<Self> {
        Some(Self { func, id: func.loops().headed_by(func.blocks().nth(header)?)?, invocation })
    }

    pub fn refusal_by_us(&self, obstacle: &Obstacle) -> Verdict {
        /// What a mention is made of if the module has no lines.
        static IR_NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r" through [%@][^\s,]+").expect("the pattern is valid"));
        static INTRINSIC: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"llvm\.(?:\w+\.)*?([a-z_]+\d*)(?:\.\w*\d\w*)*(\s|$)").expect("the pattern is valid")
        });
        if let Some(verdict) = self.blame_the_build() {
            return verdict;
        }
        let (said, insts) = (obstacle.to_string(), self.insts());
        if let Some(&call) = insts.iter().find(|&&inst| matches!(self.func.op(inst), Op::Invoke(_))) {
            return Verdict::Refused(Reason {
                text: format!("{} may throw; declare it noexcept", self.call(call)),
                wants_names: true,
            });
        }
        let mut text = INTRINSIC.replace_all(&IR_NAME.replace_all(&said, ""), "$1$2").into_owned();
        let wants_names = ["the load", "the store", "the call"].iter().any(|mention| text.contains(mention));
        for (inst, place) in insts.iter().filter_map(|&inst| Some((inst, self.func.source_location(inst)?))) {
            if let Some(named) = self.access(inst) {
                text = text.replace(
                    &format!("the {} at {place} ", self.func.op(inst).name()),
                    &format!("{named} at {place} "),
                );
            }
        }
        let advice = match obstacle {
            Obstacle::Dependence { .. } if !self.has_one_array(&text) => Some(IF_APART),
            _ if text.contains("errno") => Some(NO_ERRNO),
            _ => None,
        };
        Verdict::Refused(Reason {
            text: advice.map_or(text.clone(), |advice| format!("{text}; {advice}")),
            wants_names,
        })
    }

    /// `is_forced` says that the pragma turns the vectorizer on.
    pub fn refusal_by_vectorizer(&self, said: &[&Remark], is_forced: bool) -> Verdict {
        if let Some(verdict) = self.blame_the_build() {
            return verdict;
        }
        let is_reason = |remark: &&&Remark| !remark.is_warning && remark.name != "MissedDetails";
        let Some(remark) = said.iter().find(is_reason) else {
            let flag = self.invocation.last_flag(&["-O", "-fno-vectorize", "-fvectorize"]);
            let flag = flag.filter(|flag| !is_forced && ["-O", "-O1", "-Og", "-Oz", "-fno-vectorize"].contains(flag));
            let off = flag.map(|flag| format!("{flag} turns LLVM's vectorizer off; add vectorize(enable)"));
            return Verdict::Refused(off.unwrap_or_else(|| NO_REASON.into()).into());
        };
        let (text, wants_names) = match self.named_cause(remark) {
            Some(text) => (text, true),
            None => (self.plain_cause(remark), false),
        };
        Verdict::Refused(Reason { text, wants_names })
    }

    fn named_cause(&self, remark: &Remark) -> Option<String> {
        let at = remark.place.as_ref().filter(|it| it.line > 0).map(|place| format!(" at {place}")).unwrap_or_default();
        let is_there = |&inst: &Inst| {
            let place = self.func.source_location(inst).map(|it| (it.line, it.column));
            place == remark.place.as_ref().map(|it| (it.line, it.column))
        };
        let there: Vec<Inst> = self.insts().into_iter().filter(is_there).collect();
        // The remark may name the address in place of the access.
        let is_meant = |&inst: &Inst| {
            let address = self.func.accessed(inst).and_then(|(address, _)| address.as_inst());
            there.contains(&inst) || address.is_some_and(|address| there.contains(&address))
        };
        let access = || {
            let named = self.insts().into_iter().filter(is_meant).find_map(|inst| self.access(inst));
            named.unwrap_or_else(|| "an access".into()) + &at
        };
        let call = || {
            let is_real = |&&inst: &&Inst| self.func.call(inst).is_some_and(|call| !call.is_any_intrinsic());
            there.iter().find(is_real).map_or_else(|| format!("an operation{at}"), |&inst| self.call(inst))
        };
        let is_ordered = |inst: &Inst| self.func.op(*inst).access().is_some_and(|access| !access.is_simple());
        if let Some(inst) = self.insts().into_iter().find(is_ordered) {
            let what = self.access(inst).unwrap_or_else(|| "an access".into());
            return Some(format!("{} is volatile or atomic", self.located(what, inst)));
        }
        Some(match remark.name.as_str() {
            _ if remark.text.contains("-fno-math-errno") => format!("{} may set errno; {NO_ERRNO}", call()),
            "CantVectorizeLibcall" | "CantVectorizeCall" | "CantVectorizeIntrinsic" => {
                format!("{} has no vector form; let it be inlined, or move it out of the loop", call())
            }
            "NonReductionValueUsedOutsideLoop" | "UnidentifiedPHI" | "ValueUsedOutsideLoop" => self.carried_value(),
            "CantReorderFPOps" => {
                let name = self
                    .header_phis()
                    .into_iter()
                    .filter(|&phi| self.is_float(phi))
                    .find_map(|phi| self.variable(phi.into()));
                let name = name.unwrap_or_else(|| "…".into());
                format!(
                    "that would reorder floating-point operations; allow it by '#pragma omp simd reduction(+ : {name})' or -ffast-math"
                )
            }
            "UnsafeDep" | "UnknownDep" => {
                format!("{} may touch memory that another iteration writes; {IF_INDEPENDENT}", access())
            }
            "CantIdentifyArrayBounds" | "UnknownArrayBounds" => {
                format!("LLVM cannot tell before the loop which memory {} touches; {IF_INDEPENDENT}", access())
            }
            "CantCheckMemDepsAtRunTime" | "CantReorderMemOps" => {
                format!(
                    "its accesses may overlap, and LLVM cannot check that before the loop; {IF_APART}; {IF_INDEPENDENT}"
                )
            }
            name if name.contains("LoopInvariantAddress") => {
                format!(
                    "{} goes to the same address in each iteration; use a local variable, or declare the pointers restrict",
                    access()
                )
            }
            _ => return None,
        })
    }

    fn plain_cause(&self, remark: &Remark) -> String {
        let is = |part| remark.name.contains(part);
        if is("NumberOfIterations") || is("Uncountable") || is("EarlyExit") || remark.text.contains("faulting") {
            "its number of iterations is not known when it starts, as with a break or a test of what it reads".into()
        } else if is("Switch") {
            "it holds a switch".into()
        } else if is("CFG") && self.func.loops().exiting_blocks(self.func, self.id).count() > 1 {
            "it has more than one exit, as with a break or a return".into()
        } else if is("CFG") {
            "its branches cannot be turned into operations on all lanes".into()
        } else if is("OptForSize") {
            let flag = self.invocation.last_flag(&["-Os", "-Oz"]).unwrap_or("optimizing for size");
            format!("{flag} leaves no room for the checks or the scalar loop that it would need")
        } else if is("NotBeneficial") {
            "LLVM expects no gain from it".into()
        } else {
            in_llvms_words(remark)
        }
    }

    /// Names the flag that has put something into the loop.
    fn blame_the_build(&self) -> Option<Verdict> {
        let (func, loops) = (self.func, self.func.loops());
        let is_counter = |inst| {
            let global = func.accessed(inst).and_then(|(address, _)| func.module.as_global(self.base(address)));
            global.is_some_and(|id| COUNTERS.iter().any(|it| func.module.global_name_bytes(id).starts_with(it)))
        };
        // A trap is never in a loop, and counters may have been moved to its exits.
        let beyond_exits = loops.exit_blocks(func, self.id).flat_map(|block| func.insts(block));
        let insts: Vec<Inst> = self.insts().into_iter().chain(beyond_exits).collect();
        if insts.iter().copied().any(is_counter) {
            return Some(Verdict::Waived("the counters of an instrumented build are in the way"));
        }
        let callees: Vec<&[u8]> = insts.iter().filter_map(|&inst| Some(func.call(inst)?.name())).collect();
        let is_there =
            |it: &&Intruder| it.callees.iter().any(|name| callees.iter().any(|it| it.starts_with(name.as_bytes())));
        let Intruder { flags, effect, .. } = INTRUDERS.iter().find(is_there)?;
        let flag = self.invocation.last_flag(flags).or(flags.last().copied())?;
        Some(Verdict::Refused(format!("{flag} {effect}").into()))
    }

    fn carried_value(&self) -> String {
        let phis: Vec<Inst> = self.header_phis().into_iter().filter(|&phi| !self.is_plain_recurrence(phi)).collect();
        let name =
            phis.iter().find_map(|&phi| self.variable(phi.into())).map_or("a value".into(), |it| format!("'{it}'"));
        let is_extreme = |&phi: &Inst| self.is_float(phi) && self.updates(phi).any(|(_, op)| op == Op::Select);
        if phis.iter().any(is_extreme) {
            format!("LLVM takes {name} for a minimum or maximum only with -ffinite-math-only and -fno-signed-zeros")
        } else {
            format!("each iteration needs {name} from the one before, and not just to add to it")
        }
    }

    fn insts(&self) -> Vec<Inst> {
        self.func.loops().blocks(self.id).iter().flat_map(|&block| self.func.insts(block)).collect()
    }

    fn header_phis(&self) -> Vec<Inst> {
        self.func.phis(self.func.loops().header(self.id)).collect()
    }

    fn is_float(&self, phi: Inst) -> bool {
        self.func.module.float_kind(self.func.ty(phi)).is_some()
    }

    fn updates(&self, phi: Inst) -> impl Iterator<Item = (Inst, Op)> {
        let loops = self.func.loops();
        let from_latches = self.func.incoming(phi).filter(move |(edge, _)| loops.contains(self.id, edge.from));
        from_latches.filter_map(|(_, value)| self.func.definition(value))
    }

    /// Whether it looks like an induction variable, or a sum that nothing else reads.
    fn is_plain_recurrence(&self, phi: Inst) -> bool {
        let (func, loops) = (self.func, self.func.loops());
        self.updates(phi).all(|(update, op)| {
            let is_step = func.operands(update).all(|it| it == phi || loops.is_invariant(func, self.id, it));
            let is_sum = func.use_count(phi) == 1 && func.operands(update).any(|it| it == phi);
            matches!(op.name(), "add" | "sub" | "fadd" | "fsub" | "getelementptr") && (is_step || is_sum)
        })
    }

    /// Such as "the call of rank at a.c:3:9".
    fn call(&self, inst: Inst) -> String {
        let what = match self.func.call(inst) {
            Some(call) if call.is_inline_assembly() => "the assembly".into(),
            Some(call) if !call.name().is_empty() => format!("the call of {}", String::from_utf8_lossy(call.name())),
            _ => "a call".to_owned(),
        };
        self.located(what, inst)
    }

    fn located(&self, what: String, inst: Inst) -> String {
        let place = self.func.source_location(inst).filter(|place| place.line > 0);
        place.map_or(what.clone(), |place| format!("{what} at {place}"))
    }

    /// Such as "the store to 'out'".
    fn access(&self, inst: Inst) -> Option<String> {
        let name = self.variable(self.base(self.func.accessed(inst)?.0))?;
        Some(if matches!(self.func.op(inst), Op::Load(_)) {
            format!("the load from '{name}'")
        } else {
            format!("the store to '{name}'")
        })
    }

    /// Whether the text names one array twice, for which `restrict` is no cure.
    fn has_one_array(&self, text: &str) -> bool {
        matches!(text.split('\'').collect::<Vec<_>>()[..], [_, first, _, second, ..] if first == second)
    }

    /// What an address is computed from.
    fn base(&self, address: Value) -> Value {
        let step = |&value: &Value| match self.func.definition(value) {
            Some((inst, Op::Gep(_) | Op::Load(_))) => Some(self.func.operand(inst, 0)),
            Some(_) => None,
            None => match self.func.module.constant(value)? {
                backedge_ir::Constant::Expression(expression) => expression.operands.first().copied(),
                _ => None,
            },
        };
        std::iter::successors(Some(address), step).take(MAX_STEPS).last().unwrap_or(address)
    }

    /// The name in the source. LLVM calls the phis of a variable `name.0` or `name.addr.0`.
    fn variable(&self, value: Value) -> Option<String> {
        if let Some(id) = self.func.module.as_global(value) {
            return Some(String::from_utf8_lossy(self.func.module.global_name_bytes(id)).into_owned());
        }
        let name = String::from_utf8_lossy(self.func.value_name(value)?.stem);
        let (stem, suffix) = name.split_once('.').unwrap_or((&name, ""));
        let is_variable = match (value.kind(), self.func.definition(value)) {
            (_, Some((_, Op::Phi))) => suffix.starts_with("addr") || suffix.starts_with(|it: char| it.is_ascii_digit()),
            (ValueKind::Argument(_), _) | (_, Some((_, Op::Alloca { .. }))) => true,
            _ => false,
        };
        (is_variable && !stem.is_empty()).then(|| self.as_declared(stem).to_owned())
    }

    /// Clang adds a number to the name of a variable that shares it with another.
    fn as_declared<'n>(&self, name: &'n str) -> &'n str {
        let letters = name.trim_end_matches(|it: char| it.is_ascii_digit()).len();
        let place =
            self.insts().into_iter().find_map(|inst| self.func.source_location(inst)).filter(|_| letters < name.len());
        let file = place.map(|place| PathBuf::from(place.file)).filter(|file| file.is_file());
        let source = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        let source = String::from_utf8_lossy(&source);
        let mut candidates = (letters..=name.len()).rev().map(|length| &name[..length]);
        candidates.find(|&it| pragmas::words(&source).any(|word| word == it)).unwrap_or(name)
    }
}

fn in_llvms_words(remark: &Remark) -> String {
    let text =
        remark.text.strip_prefix("loop not ").and_then(|it| it.split_once(": ")).map_or(&*remark.text, |it| it.1);
    let mut letters = text.lines().next().unwrap_or_default().trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

/// Why a vector loop is narrower or less interleaved than was asked, if the remark says so.
pub fn limit_on_vector_code(remark: &Remark) -> Option<&'static str> {
    let text = remark.text.to_lowercase();
    if text.contains("unsafe") || text.contains("safe ") {
        Some("a wider step would pass a dependence between its iterations")
    } else {
        text.contains("scalable").then_some("the target, or an operation in the loop, has no scalable vectors")
    }
}

pub fn against_distribution(remark: &Remark) -> Option<String> {
    Some(match remark.name.as_str() {
        "NotDistributed" | "Distribute" => return None,
        _ if remark.is_warning => return None,
        "MemOpsCanBeVectorized" | "NoUnsafeDeps" => {
            "LLVM splits a loop only to set apart a dependence that stops its vectorizer, and finds none".into()
        }
        "CantIsolateUnsafeDeps" => "all of it takes part in the dependence that stops the vectorizer".into(),
        "MultipleExitBlocks" | "NotBottomTested" => "it has more than one exit".into(),
        _ => in_llvms_words(remark),
    })
}
