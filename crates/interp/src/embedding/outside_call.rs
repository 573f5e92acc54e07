//! Handing a call to the environment, with what its attributes allow.

use backedge_ir::{Attr, MemoryEffects};

use super::{Contract, Leaf, Parameter, Restrictions, Run, Scalar, ValueFacts, unsupported};
use crate::code::Call;
use crate::machine::Machine;
use crate::program::{Body, Callee};

const ASSEMBLY: &[u8] = b"inline assembly";

/// What becomes of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Returns,
    Unwinds,
    NeverReturns,
}

/// One scalar of a call's arguments.
pub struct Argument {
    pub leaf: Leaf,
    pub value: Scalar,
    pub restrictions: Restrictions,
    /// The size of the copy that the callee gets.
    pub by_value: Option<u64>,
}

/// A call of a function that the module does not define.
pub struct OutsideCall<'a> {
    /// Empty for a call through a pointer, which is then the last argument.
    pub name: &'a [u8],
    /// It is an intrinsic, inline assembly or a library function that the interpreter does not model. LLVM may know more
    /// of it than its attributes say.
    pub is_builtin: bool,
    pub site: backedge_ir::Call<'a>,
    pub arguments: Vec<Argument>,
    pub result_leaves: &'a [Leaf],
    pub result_facts: [&'a ValueFacts; 3],
    pub effects: MemoryEffects,
    /// Whether metadata limits the memory that it may touch further.
    pub has_access_facts: bool,
    pub is_invoke: bool,
    /// These three follow from the attributes of the call, of its callee and of the calls that are under way.
    pub may_return: bool,
    pub may_unwind: bool,
    pub must_end: bool,
}

/// An [`OutsideCall::name`], for a message.
pub fn describe_callee(name: &[u8]) -> String {
    if name.is_empty() { "a function pointer".into() } else { format!("@{}", String::from_utf8_lossy(name)) }
}

impl<'p> Machine<'p, '_> {
    /// If the call returns, `result` has its value.
    pub(crate) fn call_outside(
        &mut self,
        callee: &Callee,
        call: &'p Call,
        arguments: &[Scalar],
        result: &mut Vec<Scalar>,
    ) -> Run<Fate> {
        let (detail, is_builtin) = (self.detail(), !matches!(callee.body, Body::Unknown | Body::Pointed));
        let name = match callee.body {
            Body::Pointed => &[],
            Body::Assembly => ASSEMBLY,
            _ => self.program.module.global_name_bytes(callee.id),
        };
        let site = self.func().call(detail.inst).expect("this step is a call");
        let contracts = [&call.contract, &callee.contract];
        let promises_more =
            [Attr::AllocKind, Attr::AllocSize, Attr::ReturnsTwice].into_iter().any(|attr| site.has(attr))
                || (0..site.argument_count()).any(|at| site.argument_has(at, Attr::Initializes))
                || contracts.iter().any(|contract| contract.is_opaque);
        let not_defined = || match callee.body {
            Body::Assembly | Body::Intrinsic(_) => unsupported(String::from_utf8_lossy(name)),
            _ => unsupported(format!("a call to {}, which is not defined", describe_callee(name))),
        };
        if promises_more || self.environment.is_none() {
            return not_defined();
        }
        let effects = call.contract.effects.intersection(callee.contract.effects);
        self.note_progress();
        self.check_outside_effects(effects, false)?;
        let outside = OutsideCall {
            name,
            is_builtin,
            site,
            arguments: self.outside_arguments(callee, call, arguments)?,
            result_leaves: detail.result.leaves(),
            result_facts: [&call.contract.result, &callee.contract.result, &call.access.value],
            effects,
            has_access_facts: call.access.tag != 0 || call.access.rare.is_some(),
            is_invoke: call.edges.is_some(),
            may_return: !contracts.iter().any(|it| it.no_return),
            may_unwind: !contracts.iter().any(|it| it.no_unwind)
                && (call.edges.is_some() || !self.contracts_under_way().any(|it| it.no_unwind)),
            must_end: self.contracts_under_way().chain(contracts).any(|it| it.will_return),
        };
        result.clear();
        let answer = self.ask(|environment, execution| environment.call(execution, &outside, result));
        let fate = answer.unwrap_or_else(not_defined)?;
        if let Some(position) = call.contract.returned.or(callee.contract.returned) {
            let first = detail.operands[..position].iter().map(|it| it.count as usize).sum();
            *result = outside.arguments.iter().skip(first).take(result.len()).map(|it| it.value).collect();
        }
        Ok(fate)
    }

    fn contracts_under_way(&self) -> impl Iterator<Item = &Contract> {
        self.frames.iter().flat_map(|it| it.call.map(|call| &call.contract).into_iter().chain([&it.callee.contract]))
    }

    fn outside_arguments(&self, callee: &Callee, call: &Call, arguments: &[Scalar]) -> Run<Vec<Argument>> {
        let (operands, mut values, mut passed) = (&self.detail().operands, arguments.iter(), Vec::new());
        for (position, said) in call.contract.parameters.iter().enumerate() {
            let both = || [said].into_iter().chain(callee.contract.parameters.get(position));
            let restrictions = both().fold(Restrictions::empty(), |all, it: &Parameter| all | it.restrictions);
            let by_value = both().find_map(|it| Some(it.by_value?.0));
            for (&leaf, &value) in operands[position].leaves().iter().zip(&mut values) {
                if self.tracks_nondeterminism && !restrictions.contains(Restrictions::NO_CAPTURE) {
                    self.check_capture(&value, None)?;
                }
                if by_value.is_some_and(|size| {
                    !value.is_plain()
                        || self.memory.object(&value).and_then(|it| it.offset_of(value.address(), size)).is_none()
                }) {
                    self.doubt("a `byval` argument cannot be read")?;
                }
                passed.push(Argument { leaf, value, restrictions, by_value });
            }
        }
        if let (Body::Pointed, Some(target)) = (callee.body, operands.last()) {
            passed.push(Argument {
                leaf: self.pointer,
                value: self.scalar(target),
                restrictions: Restrictions::NO_ACCESS,
                by_value: None,
            });
        }
        Ok(passed)
    }
}
