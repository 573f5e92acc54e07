//! `reassociate`: regroups a tree of one integer operation, so that its constants fold and its terms cancel.
//!
//! ```text
//! (a + 1) + (b - a) + 2    =>  b + 3
//! ```
//!
//! Wrapping arithmetic is associative, and the new tree has no flags. Since those help `indvars`, a tree is rebuilt only if
//! it gets smaller. Grouping by what is invariant in a loop is left to `licm`, and floats are left alone.

use backedge_ir::eval::int;
use backedge_ir::{BinaryOp, EntitySet, Flags, Function, Inst, Int, Op, Value};
use smallvec::SmallVec;

use crate::context::Context;

const MAX_NODES: usize = 24;

pub fn run(func: &mut Function, cx: &mut Context) {
    let mut seen = EntitySet::with_capacity(func.inst_capacity());
    let roots: Vec<Inst> = func.all_insts().filter(|&inst| family(func, inst).is_some()).collect();
    // A user comes before its operands, so that each tree is taken whole.
    for root in roots.into_iter().rev() {
        let Some(tree) = (func.has_inst(root) && !seen.contains(root)).then(|| Tree::of(func, root)).flatten() else {
            continue;
        };
        seen.extend(tree.nodes.iter().copied());
        if tree.new_size() < tree.nodes.len() {
            cx.passed(func, root, "Regrouped", || {
                format!("regrouped {} operations into {}", tree.nodes.len(), tree.new_size())
            });
            cx.count("trees regrouped", 1);
            let (value, operands) = (tree.build(func, root), func.operand_list(root));
            func.replace(root, value);
            operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
        }
    }
}

fn family(func: &Function, inst: Inst) -> Option<BinaryOp> {
    match func.op(inst) {
        Op::Binary(BinaryOp::Sub) => Some(BinaryOp::Add),
        Op::Binary(op) if op.is_commutative() && !op.is_float() => Some(op),
        _ => None,
    }
    .filter(|_| func.attachments(inst).is_empty())
}

struct Tree {
    op: BinaryOp,
    nodes: SmallVec<[Inst; 8]>,
    /// Each value that is no constant, with how often it counts. Only in a sum is that ever other than one.
    terms: SmallVec<[(Value, i64); 8]>,
    constant: Int,
    identity: Int,
}

impl Tree {
    fn of(func: &Function, root: Inst) -> Option<Self> {
        let (op, width) = (
            family(func, root)?,
            func.module.int_width(func.ty(root)).filter(|&width| (2..=Int::MAX_WIDTH).contains(&width))?,
        );
        let identity = match op {
            BinaryOp::Mul => Int::one(width),
            BinaryOp::And => Int::all_ones(width),
            _ => Int::zero(width),
        };
        let mut tree = Self { op, nodes: SmallVec::new(), terms: SmallVec::new(), constant: identity, identity };
        tree.add_node(func, root, 1);
        (tree.nodes.len() > 1).then_some(tree)
    }

    fn add_node(&mut self, func: &Function, node: Inst, sign: i64) {
        self.nodes.push(node);
        let signs = [sign, if func.op(node) == Op::Binary(BinaryOp::Sub) { -sign } else { sign }];
        for (operand, sign) in func.operands(node).zip(signs) {
            let is_inner = |&inst: &Inst| {
                family(func, inst) == Some(self.op)
                    && func.use_count(inst) == 1
                    && func.block_of(inst) == func.block_of(node)
            };
            if let Some(inner) = operand.as_inst().filter(is_inner).filter(|_| self.nodes.len() < MAX_NODES) {
                self.add_node(func, inner, sign);
            } else if let Some(constant) = func.module.int(operand) {
                let constant = if sign < 0 { -constant } else { constant };
                self.constant = int::binary(self.op, Flags::empty(), self.constant, constant).expect("it has no flags");
            } else {
                self.add_term(operand, sign);
            }
        }
    }

    fn add_term(&mut self, value: Value, sign: i64) {
        match (self.terms.iter().position(|term| term.0 == value), self.op) {
            (Some(place), BinaryOp::Add) if self.terms[place].1 + sign != 0 => self.terms[place].1 += sign,
            (Some(place), BinaryOp::Add | BinaryOp::Xor) => _ = self.terms.remove(place),
            (Some(_), BinaryOp::And | BinaryOp::Or) => {}
            _ => self.terms.push((value, sign)),
        }
    }

    fn starts_with_constant(&self) -> bool {
        self.terms.iter().all(|term| term.1 == -1)
    }

    fn new_size(&self) -> usize {
        let leaves = self.terms.len() + usize::from(self.constant != self.identity || self.starts_with_constant());
        leaves - 1 + self.terms.iter().filter(|term| term.1.abs() != 1).count()
    }

    fn build(&self, func: &mut Function, at: Inst) -> Value {
        let (module, ty) = (func.module, func.ty(at));
        let (constant, mut builder) = (module.const_int(self.constant), func.before(at));
        let mut total = self.starts_with_constant().then_some(constant);
        for &(value, count) in self.terms.iter().filter(|term| term.1 != -1) {
            let term = if count == 1 {
                value
            } else {
                builder.binary(BinaryOp::Mul, value, module.const_signed(ty, count.into()))
            };
            total = Some(total.map_or(term, |total| builder.binary(self.op, total, term)));
        }
        let subtracted = self.terms.iter().filter(|term| term.1 == -1);
        let total = subtracted.fold(total.expect("there is a term or a constant"), |total, term| {
            builder.binary(BinaryOp::Sub, total, term.0)
        });
        if self.starts_with_constant() || self.constant == self.identity {
            total
        } else {
            builder.binary(self.op, total, constant)
        }
    }
}
