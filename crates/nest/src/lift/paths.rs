//! Under what condition a block runs in one iteration of its loop.

use backedge_analysis::conditions::{Comparison, Conditions};
use backedge_analysis::values::logical_operands;
use backedge_ir::{Block, Edge, Op, Type, Value};

use super::Lifter;
use super::forms::Relation;
use crate::model::Scope;
use crate::poly::Poly;
use crate::tree::{Expr, Node, Statement};

/// The outcome of one test.
#[derive(Clone)]
pub struct Literal {
    /// Two literals with one number are the two outcomes of one test.
    number: u32,
    truth: bool,
    expr: Expr,
    /// The same as constraints, if it is affine.
    constraints: Option<Vec<Poly>>,
}

/// The outcomes that lead to a block, in order.
#[derive(Clone, Default)]
pub struct Path(Vec<Literal>);

impl Path {
    pub fn then(&self, literal: Literal) -> Self {
        Self([&self.0[..], &[literal]].concat())
    }

    pub fn when(&self) -> Vec<Poly> {
        self.0.iter().filter_map(|literal| literal.constraints.clone()).flatten().collect()
    }

    pub fn predicate(&self) -> Option<Expr> {
        self.0
            .iter()
            .filter(|literal| literal.constraints.is_none())
            .map(|literal| literal.expr.clone())
            .reduce(Expr::and)
    }

    /// Both as one expression.
    pub fn condition(&self) -> Option<Expr> {
        self.when().into_iter().map(Expr::Holds).chain(self.predicate()).reduce(Expr::and)
    }

    pub fn narrow(&self, scope: &Scope) -> Scope {
        Scope { variables: scope.variables.clone(), constraints: [scope.constraints.clone(), self.when()].concat() }
    }

    pub fn restrict(&self, statement: Statement) -> Node {
        Statement { when: self.when(), predicate: self.predicate(), ..statement }.into()
    }

    pub fn leads_to(&self, other: &Self) -> bool {
        self.common_length(other) == self.0.len()
    }

    fn common_length(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).take_while(|(a, b)| (a.number, a.truth) == (b.number, b.truth)).count()
    }

    /// Whether the two differ only in the outcome of their last test.
    fn is_sibling_of(&self, other: &Self) -> bool {
        let length = self.0.len();
        length == other.0.len()
            && self.common_length(other) + 1 == length
            && self.0[length - 1].number == other.0[length - 1].number
    }
}

impl Lifter<'_, '_> {
    /// The outcomes false and true of a new test.
    pub(super) fn outcomes(&mut self, test: Expr, constraints: [Option<Vec<Poly>>; 2]) -> [Literal; 2] {
        self.literal_count += 1;
        let ([if_false, if_true], number) = (constraints, self.literal_count);
        let negation = Literal { number, truth: false, expr: Expr::Not(test.clone().into()), constraints: if_false };
        [negation, Literal { number, truth: true, expr: test, constraints: if_true }]
    }

    /// For tests that are made in turn, the path on which each is the first to hold, and that on which none does.
    pub(super) fn first_of(&mut self, path: &Path, tests: impl IntoIterator<Item = Expr>) -> Vec<Path> {
        let (mut paths, mut rest) = (Vec::new(), path.clone());
        for test in tests {
            let [fails, holds] = self.outcomes(test, [None, None]);
            paths.push(rest.then(holds));
            rest = rest.then(fails);
        }
        paths.push(rest);
        paths
    }

    /// The path of each live edge out of the block.
    pub(super) fn branch(&mut self, block: Block, path: &Path, scope: &Scope) -> Vec<(Edge, Path)> {
        let (func, end) = (self.func, self.func.terminator(block));
        let edges: Vec<Edge> = func.out_edges(block).filter(|&edge| self.region.is_live(edge)).collect();
        match func.op(end) {
            Op::Branch if edges.len() == 2 => {
                let (condition, scope) = (func.operand(end, 0), path.narrow(scope));
                let constraints = [false, true].map(|truth| self.affine_condition(condition, truth, block, &scope));
                let [if_false, if_true] = self.outcomes(self.expr(condition), constraints);
                vec![(edges[0], path.then(if_true)), (edges[1], path.then(if_false))]
            }
            Op::Switch => {
                let value = self.expr(func.operand(end, 0));
                let paths = self
                    .first_of(path, func.operands(end).skip(1).map(|case| Expr::Equals(value.clone().into(), case)));
                edges[1..].iter().chain(&edges[..1]).copied().zip(paths).collect()
            }
            // Only an inspection gets here with a choice, and it needs to know no more than that each way is possible.
            _ => edges.into_iter().map(|edge| (edge, path.clone())).collect(),
        }
    }

    fn affine_condition(&mut self, condition: Value, truth: bool, block: Block, scope: &Scope) -> Option<Vec<Poly>> {
        let func = self.func;
        if let Some(parts) = logical_operands(func, condition, truth) {
            // The second part may be poison where the first decides, so only two comparisons of plain forms will do.
            let is_simple = Conditions::given(func, condition, truth).comparisons(func).count() == 2;
            let [a, b] = parts.map(|it| Comparison::of(func, it, truth).filter(|_| is_simple));
            return Some(
                [self.affine_comparison(a?, block, scope)?, self.affine_comparison(b?, block, scope)?].concat(),
            );
        }
        self.affine_comparison(Comparison::of(func, condition, truth)?, block, scope)
    }

    fn affine_comparison(&mut self, comparison: Comparison, block: Block, scope: &Scope) -> Option<Vec<Poly>> {
        let Relation { poly, kind, needs } = self.relation(comparison, block)?;
        // A test of the parameters alone may be one of their signs, which the guard should not decide.
        let constraints = self
            .constraints_of(&poly, kind, scope)
            .filter(|_| !self.model.is_invariant(&poly) || !self.model.is_guarded)?;
        self.assume(scope, &needs).then_some(constraints)
    }

    /// The path of a block that these lead to. If that is no conjunction, a new scalar says whether it is taken.
    pub(super) fn join(&mut self, mut paths: Vec<Path>, block: Block, scope: &Scope, nodes: &mut Vec<Node>) -> Path {
        while let Some((first, second)) = (0..paths.len())
            .flat_map(|first| (first + 1..paths.len()).map(move |second| (first, second)))
            .find(|&(first, second)| paths[first].is_sibling_of(&paths[second]))
        {
            paths.swap_remove(second);
            paths[first].0.pop();
        }
        let length = paths.iter().map(|path| path.common_length(&paths[0])).min().unwrap_or(0);
        let common = Path(paths[0].0[..length].to_vec());
        let rests: Option<Vec<Expr>> = paths.iter().map(|path| Path(path.0[length..].to_vec()).condition()).collect();
        let Some(rests) = rests else { return common };
        let is_taken = self.model.temporary(Type::I1, &scope.variables, self.func.terminator(block));
        for (position, rest) in rests.into_iter().enumerate() {
            let value = if position == 0 { rest } else { Expr::Or([Expr::Read(is_taken.clone()), rest].into()) };
            nodes.push(common.restrict(self.model.assignment(is_taken.clone(), value)));
        }
        let [_, literal] = self.outcomes(Expr::Read(is_taken), [None, None]);
        common.then(literal)
    }
}
