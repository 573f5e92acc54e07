//! The loop tree: loops with affine bounds, around statements that each assign one expression to one place.
//!
//! A constraint is a [`Poly`] that must be at least zero. Every loop steps up by one.

use backedge_ir::{Block, Inst, Type, Value};

use crate::model::ArrayId;
use crate::poly::{Poly, Symbol};

#[derive(Clone, Debug)]
pub enum Node {
    Loop(Loop),
    Statement(Statement),
    /// Runs `all` if the condition holds for each lane of `lanes`, whose body is empty, and else `some`.
    Lanes {
        lanes: Loop,
        condition: Expr,
        all: Vec<Node>,
        some: Vec<Node>,
    },
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub variable: Symbol,
    /// One that does not mention the variable says whether the loop runs at all.
    pub bounds: Vec<Poly>,
    pub mode: Mode,
    /// The tiles that the variable stays in, outermost first.
    pub windows: Vec<Window>,
    /// The loop is skipped unless this holds.
    pub predicate: Option<Expr>,
    /// A temporary that is tested before each iteration, for a loop that may end before its bounds say.
    pub proceeds: Option<Access>,
    /// The header of the loop in the IR that this one comes from.
    pub source: Block,
    /// Whether it takes that loop's hints. Of the loops that one is split into, only one around each statement does.
    pub is_heir: bool,
    /// Whether it runs only for what is left of a tile, or over the lanes of one.
    pub is_short: bool,
    pub body: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Sequential,
    /// One copy of the body for each value in the last window.
    Unrolled,
    /// One statement, which reads for all values in the last window before it writes for any.
    Vector,
    /// Only the first iteration runs, which gives a name to the greatest lower bound.
    First,
    /// Only the last iteration runs.
    Last,
}

/// The values from `base` up to, but not including, `base + size`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub base: Poly,
    pub size: i128,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// Unique in a tree, and kept when the statement moves.
    pub id: u32,
    /// It runs only where these constraints hold, and then only if the predicate does.
    pub when: Vec<Poly>,
    pub predicate: Option<Expr>,
    pub target: Option<Access>,
    pub value: Expr,
    /// What a call at the top of `value` reads, or with `true` writes.
    pub effects: Vec<(Access, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A constant, or a value that is available before the nest.
    Outside(Value),
    /// An integer or a pointer, wrapped to its type.
    Index(Poly, Type),
    Read(Access),
    /// The instruction's operation on these operands.
    Apply(Inst, Vec<Expr>),
    Not(Box<Expr>),
    /// The second may be poison if the first decides.
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// Whether a constraint holds.
    Holds(Poly),
    Equals(Box<Expr>, Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub array: ArrayId,
    /// For memory the last is in bytes, and there are none if any cell may be meant. A temporary has one for each loop in
    /// which it is private.
    pub subscripts: Vec<Poly>,
    /// In bytes from the array's base.
    pub offset: Poly,
    /// The ranges of the symbols that stand for what is not affine.
    pub ranges: Vec<Poly>,
    /// In bytes.
    pub size: i128,
    /// The address, if it is not affine.
    pub pointer: Option<Box<Expr>>,
    pub ty: Type,
    pub origin: Inst,
}

impl Access {
    /// Whether the two are sure to mean the same bytes, as the same type.
    pub fn is_same_cell(&self, other: &Self) -> bool {
        (self.array, &self.subscripts, &self.offset, self.ty)
            == (other.array, &other.subscripts, &other.offset, other.ty)
            && self.is_affine()
            && other.is_affine()
    }

    pub fn is_affine(&self) -> bool {
        self.pointer.is_none() && self.ranges.is_empty()
    }

    pub fn mentions(&self, symbol: Symbol) -> bool {
        self.offset.mentions(symbol)
            || self.subscripts.iter().any(|it| it.mentions(symbol))
            || self.pointer.iter().any(|it| it.mentions(symbol))
    }

    fn substitute(&mut self, symbol: Symbol, value: &Poly) {
        let polys = self.subscripts.iter_mut().chain(&mut self.ranges).chain([&mut self.offset]);
        polys.for_each(|poly| *poly = poly.substitute(symbol, value));
    }
}

impl Expr {
    pub fn and(self, other: Self) -> Self {
        Self::And([self, other].into())
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::And(pair) | Self::Or(pair) => &pair[..],
            Self::Not(only) | Self::Equals(only, _) | Self::Read(Access { pointer: Some(only), .. }) => {
                std::slice::from_ref(only)
            }
            Self::Outside(_) | Self::Index(..) | Self::Holds(_) | Self::Read(_) => &[],
        }
    }

    fn operands_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::And(pair) | Self::Or(pair) => &mut pair[..],
            Self::Not(only) | Self::Equals(only, _) | Self::Read(Access { pointer: Some(only), .. }) => {
                std::slice::from_mut(only)
            }
            Self::Outside(_) | Self::Index(..) | Self::Holds(_) | Self::Read(_) => &mut [],
        }
    }

    /// Visits each part after its operands.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        self.operands().iter().for_each(|operand| operand.visit(visitor));
        visitor(self);
    }

    pub fn rewrite(&mut self, rewriter: &mut impl FnMut(&mut Self)) {
        self.operands_mut().iter_mut().for_each(|operand| operand.rewrite(rewriter));
        rewriter(self);
    }

    pub fn size(&self) -> usize {
        1 + self.operands().iter().map(Self::size).sum::<usize>()
    }

    pub fn reads(&self) -> Vec<&Access> {
        let mut reads = Vec::new();
        self.visit(&mut |part| reads.extend(if let Self::Read(access) = part { Some(access) } else { None }));
        reads
    }

    pub fn mentions(&self, symbol: Symbol) -> bool {
        match self {
            Self::Index(poly, _) | Self::Holds(poly) => poly.mentions(symbol),
            Self::Read(access) => access.mentions(symbol),
            _ => self.operands().iter().any(|operand| operand.mentions(symbol)),
        }
    }

    pub fn substitute(&mut self, symbol: Symbol, value: &Poly) {
        self.rewrite(&mut |part| match part {
            Self::Index(poly, _) | Self::Holds(poly) => *poly = poly.substitute(symbol, value),
            Self::Read(access) => access.substitute(symbol, value),
            _ => {}
        });
    }
}

impl Statement {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let pointer = self.target.iter().filter_map(|target| target.pointer.as_deref());
        self.predicate.iter().chain([&self.value]).chain(pointer)
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let pointer = self.target.iter_mut().filter_map(|target| target.pointer.as_deref_mut());
        self.predicate.iter_mut().chain([&mut self.value]).chain(pointer)
    }

    /// Each with whether it writes.
    pub fn accesses(&self) -> Vec<(&Access, bool)> {
        let reads = self.exprs().flat_map(Expr::reads).map(|read| (read, false));
        let effects = self.effects.iter().map(|(access, writes)| (access, *writes));
        reads.chain(effects).chain(self.target.iter().map(|target| (target, true))).collect()
    }

    pub fn rewrite_accesses(&mut self, rewriter: &mut impl FnMut(&mut Access)) {
        self.exprs_mut().for_each(|expr| rewrite_reads(expr, rewriter));
        self.target.iter_mut().chain(self.effects.iter_mut().map(|effect| &mut effect.0)).for_each(rewriter);
    }

    pub fn mentions(&self, symbol: Symbol) -> bool {
        self.exprs().any(|expr| expr.mentions(symbol))
            || self.target.iter().any(|target| target.mentions(symbol))
            || self.when.iter().any(|constraint| constraint.mentions(symbol))
    }
}

fn rewrite_reads(expr: &mut Expr, rewriter: &mut impl FnMut(&mut Access)) {
    expr.rewrite(&mut |part| {
        if let Expr::Read(access) = part {
            rewriter(access);
        }
    });
}

impl Loop {
    /// The same loop around something else.
    pub fn around(&self, body: Vec<Node>) -> Self {
        Self {
            bounds: self.bounds.clone(),
            windows: self.windows.clone(),
            predicate: self.predicate.clone(),
            proceeds: self.proceeds.clone(),
            body,
            ..*self
        }
    }

    /// For a loop whose bounds no longer mention a variable: it leaves the tiles that this one has chosen.
    pub fn without_tiles_of(mut self, variable: Symbol) -> Self {
        self.windows.retain(|window| !window.base.mentions(variable));
        self
    }

    pub fn lower_bounds(&self) -> impl Iterator<Item = &Poly> {
        self.bounds.iter().filter(|bound| bound.slope(self.variable) > 0)
    }

    pub fn upper_bounds(&self) -> impl Iterator<Item = &Poly> {
        self.bounds.iter().filter(|bound| bound.slope(self.variable) < 0)
    }

    /// The variable's first value, if one bound gives it.
    pub fn start(&self) -> Option<Poly> {
        match self.lower_bounds().collect::<Vec<_>>()[..] {
            [only] if only.slope(self.variable) == 1 => Some(-only.without(self.variable)),
            _ => None,
        }
    }

    /// The most iterations that it can have, if that is a number.
    pub fn constant_extent(&self) -> Option<i128> {
        let pairs = self.lower_bounds().flat_map(|lower| self.upper_bounds().map(move |upper| (lower, upper)));
        let extent = |(lower, upper): (&Poly, &Poly)| {
            let (a, b) = (lower.slope(self.variable), -upper.slope(self.variable));
            Some((lower * b + upper * a).as_constant()?.div_euclid(a * b) + 1)
        };
        pairs.filter_map(extent).chain(self.windows.last().map(|window| window.size)).min()
    }

    pub fn has_lanes(&self) -> bool {
        matches!(self.mode, Mode::Unrolled | Mode::Vector)
    }

    /// Whether a loop with lanes runs its whole window or none of it.
    pub fn runs_all_lanes(&self) -> bool {
        let window = self.windows.last().map_or(Vec::new(), |it| it.constraints(self.variable).to_vec());
        self.is_counted() && self.bounds.iter().all(|it| window.contains(it) || !it.mentions(self.variable))
    }

    /// Whether its bounds alone say which iterations run.
    pub fn is_counted(&self) -> bool {
        self.predicate.is_none() && self.proceeds.is_none()
    }

    /// The temporaries that it tests.
    pub fn tests(&self) -> impl Iterator<Item = &Access> {
        self.predicate.iter().flat_map(Expr::reads).chain(&self.proceeds)
    }
}

impl From<Loop> for Node {
    fn from(inner: Loop) -> Self {
        Self::Loop(inner)
    }
}

impl From<Statement> for Node {
    fn from(statement: Statement) -> Self {
        Self::Statement(statement)
    }
}

impl Node {
    pub fn as_loop(&self) -> Option<&Loop> {
        if let Self::Loop(inner) = self { Some(inner) } else { None }
    }

    pub fn as_statement(&self) -> Option<&Statement> {
        if let Self::Statement(statement) = self { Some(statement) } else { None }
    }

    /// Visits this node and then all below it.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        match self {
            Self::Loop(inner) => inner.body.iter().for_each(|node| node.visit(visitor)),
            Self::Lanes { all, some, .. } => all.iter().chain(some).for_each(|node| node.visit(visitor)),
            Self::Statement(_) => {}
        }
    }

    pub fn rewrite(&mut self, rewriter: &mut impl FnMut(&mut Self)) {
        rewriter(self);
        match self {
            Self::Loop(inner) => inner.body.iter_mut().for_each(|node| node.rewrite(rewriter)),
            Self::Lanes { all, some, .. } => all.iter_mut().chain(some).for_each(|node| node.rewrite(rewriter)),
            Self::Statement(_) => {}
        }
    }

    pub fn rewrite_accesses(&mut self, rewriter: &mut impl FnMut(&mut Access)) {
        self.rewrite(&mut |node| match node {
            Self::Statement(statement) => statement.rewrite_accesses(rewriter),
            Self::Lanes { condition, .. } => rewrite_reads(condition, rewriter),
            Self::Loop(inner) => {
                inner.predicate.iter_mut().for_each(|predicate| rewrite_reads(predicate, rewriter));
                inner.proceeds.iter_mut().for_each(&mut *rewriter);
            }
        });
    }

    /// Replaces a variable that no loop in here binds.
    pub fn substitute(&mut self, symbol: Symbol, value: &Poly) {
        let in_all = |polys: &mut [Poly]| polys.iter_mut().for_each(|poly| *poly = poly.substitute(symbol, value));
        self.rewrite(&mut |node| match node {
            Self::Statement(statement) => {
                in_all(&mut statement.when);
                statement.exprs_mut().for_each(|expr| expr.substitute(symbol, value));
                let effects = statement.effects.iter_mut().map(|effect| &mut effect.0);
                statement.target.iter_mut().chain(effects).for_each(|access| access.substitute(symbol, value));
            }
            Self::Loop(inner) => {
                in_all(&mut inner.bounds);
                inner.windows.iter_mut().for_each(|window| window.base = window.base.substitute(symbol, value));
                inner.predicate.iter_mut().for_each(|predicate| predicate.substitute(symbol, value));
                inner.proceeds.iter_mut().for_each(|access| access.substitute(symbol, value));
            }
            Self::Lanes { .. } => unreachable!("lanes are formed last"),
        });
    }
}

pub fn statements(nodes: &[Node]) -> Vec<&Statement> {
    let mut found = Vec::new();
    nodes.iter().for_each(|node| node.visit(&mut |node| found.extend(node.as_statement())));
    found
}

pub fn loops(nodes: &[Node]) -> Vec<&Loop> {
    let mut found = Vec::new();
    nodes.iter().for_each(|node| node.visit(&mut |node| found.extend(node.as_loop())));
    found
}

/// All accesses, also the tests of loops, each with whether it writes.
pub fn accesses<'a>(nodes: &'a [Node]) -> Vec<(&'a Access, bool)> {
    let mut found = Vec::new();
    let mut add = |node: &'a Node| match node {
        Node::Statement(statement) => found.extend(statement.accesses()),
        Node::Loop(inner) => found.extend(inner.tests().map(|test| (test, false))),
        Node::Lanes { condition, .. } => found.extend(condition.reads().into_iter().map(|read| (read, false))),
    };
    nodes.iter().for_each(|node| node.visit(&mut add));
    found
}

/// The loops around a statement, outermost first.
pub fn chain(nodes: &[Node], id: u32) -> Option<(Vec<&Loop>, &Statement)> {
    nodes.iter().find_map(|node| match node {
        Node::Statement(statement) => (statement.id == id).then(|| (Vec::new(), statement)),
        Node::Lanes { all, some, .. } => chain(all, id).or_else(|| chain(some, id)),
        Node::Loop(outer) => {
            chain(&outer.body, id).map(|(inner, statement)| ([vec![outer], inner].concat(), statement))
        }
    })
}
