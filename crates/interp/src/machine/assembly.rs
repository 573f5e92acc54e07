//! The few kinds of inline assembly that portable programs use, in a run without an environment.

use backedge_ir::Constant;

use super::Machine;
use crate::stop::Run;
use crate::value::Scalar;

/// The directives and instructions that change no value.
const IDLE: [&str; 6] = [".p2align", ".balign", ".align", "nop", "pause", "yield"];

impl Machine<'_, '_> {
    /// Runs the assembly that this step calls. False if it is of no kind that is known.
    pub(super) fn run_assembly(&mut self, arguments: &[Scalar], out: &mut Vec<Scalar>) -> Run<bool> {
        self.note_progress();
        let (module, detail) = (self.program.module, self.detail());
        let callee = self.func().call(detail.inst).and_then(|call| module.constant(call.callee));
        let Some(Constant::InlineAssembly(assembly)) = callee else { return Ok(false) };
        let [code, constraints] =
            [assembly.code, assembly.constraints].map(|it| String::from_utf8_lossy(module.bytes(it)));
        let statements = code.split(['\n', ';']).map(|line| line.split([' ', '\t', ',']).filter(|it| !it.is_empty()));
        let mut statements: Vec<Vec<&str>> = statements.map(Iterator::collect).collect();
        statements.retain(|words| words.first().is_some_and(|it| !IDLE.contains(it) && !it.starts_with('#')));
        let outputs = detail.result.count as usize;
        let mut operands = numbered_operands(&constraints, outputs, arguments);
        let is_att_syntax = !assembly.options.iter().any(|&it| module.bytes(it) == b"inteldialect");
        let results: Option<Vec<Scalar>> = match &statements[..] {
            // The processor has no optional feature, so a program takes its portable paths.
            [only] if only[..] == ["cpuid"] => Some(vec![Scalar::new(0); outputs]),
            [] => operands.into_iter().take(outputs).collect(),
            [compare, choose] if is_att_syntax && move_if(compare, choose, &mut operands).is_some() => {
                operands.into_iter().take(outputs).collect()
            }
            _ => None,
        };
        Ok(results.filter(|it| it.len() == outputs).map(|it| out.extend(it)).is_some())
    }
}

/// The values of `$0`, `$1` and so on at the start. An output has one only if an input is tied to it.
fn numbered_operands(constraints: &str, outputs: usize, inputs: &[Scalar]) -> Vec<Option<Scalar>> {
    let mut operands = vec![None; outputs];
    for (constraint, &input) in constraints.split(',').skip(outputs).zip(inputs) {
        if let Some(tied) = constraint.parse().ok().and_then(|number: usize| operands.get_mut(number)) {
            *tied = Some(input);
        }
        operands.push(Some(input));
    }
    operands
}

/// An unsigned comparison and a conditional move, by which programs keep a selection from becoming a branch.
fn move_if(compare: &[&str], choose: &[&str], operands: &mut [Option<Scalar>]) -> Option<()> {
    let (&["cmp", right, left], &[operation, from, to]) = (compare, choose) else { return None };
    let number = |word: &str| word.strip_prefix('$')?.parse::<usize>().ok();
    let value = |word| *operands.get(number(word)?)?;
    let bits = |word| value(word).filter(Scalar::is_plain).map(|it| it.bits);
    let order = bits(left)?.cmp(&bits(right)?);
    let moves = match operation.strip_prefix("cmov")? {
        "a" => order.is_gt(),
        "ae" => order.is_ge(),
        "b" => order.is_lt(),
        "be" => order.is_le(),
        "e" => order.is_eq(),
        "ne" => order.is_ne(),
        _ => return None,
    };
    let chosen = value(if moves { from } else { to });
    *operands.get_mut(number(to)?)? = chosen;
    Some(())
}
