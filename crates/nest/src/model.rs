//! What the symbols and arrays of a loop tree stand for, and what is known or assumed of them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use backedge_ir::{Block, Edge, Inst, Md, PrimaryMap, Type, Value};

use crate::poly::{Monomial, Poly, Symbol};
use crate::solver;
use crate::tree::{Access, Expr, Loop, Node, Statement};

backedge_ir::id! {
    #[derive(PartialOrd, Ord)]
    pub struct ArrayId;
}

/// After this many questions about one nest, the solver takes anything to be possible.
const MAX_QUESTIONS: u32 = 30_000;

/// A nest as a tree, and how it is joined to its function.
#[derive(Clone)]
pub struct Nest {
    pub model: Model,
    pub body: Vec<Node>,
    pub guard: Guard,
    /// Those of the nest as it stands in the function.
    pub blocks: Vec<Block>,
    /// The edge from the preheader.
    pub entry: Edge,
    /// The first whose condition holds is taken.
    pub exits: Vec<Exit>,
}

#[derive(Clone)]
pub struct Exit {
    pub edge: Edge,
    pub condition: Option<Expr>,
    /// One for each phi of the target.
    pub values: Vec<Expr>,
}

/// What must be tested before the tree may stand for the nest. Besides this, each parameter must be small and not negative.
#[derive(Clone, Default)]
pub struct Guard {
    /// Parts of the nest that are run ahead, in order.
    pub steps: Vec<GuardStep>,
    /// Those whose signs have counted in lifting. They are tested even if the tree no longer mentions them.
    pub parameters: Vec<Symbol>,
    /// Instructions of the nest that give the same as some step, or as a value from outside.
    pub twins: Vec<(Inst, Value)>,
    /// Constraints on the parameters.
    pub conditions: Vec<Poly>,
    /// More of them, which say that the nest is large enough to gain. They are tested first.
    pub sizes: Vec<Poly>,
    pub disjoint: Vec<[Span; 2]>,
}

#[derive(Clone, Copy)]
pub enum GuardStep {
    /// An instruction of the nest that always gives the same value.
    Compute(Inst),
    /// A branch of the nest that always takes this edge.
    Require(Edge),
    /// The first value of a phi that is taken not to change, and what it gets in each later iteration.
    Equal(Value, Value),
}

/// The bytes from `start` up to `end`, counted from an array's base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub array: ArrayId,
    pub start: Poly,
    pub end: Poly,
    pub rows: Option<Rows>,
}

/// Only the first `width` bytes of each `stride` are touched, counted from the start of a span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    pub stride: Poly,
    pub width: Poly,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// The variable of a loop, by name.
    Index(String),
    /// A parameter: an integer that does not change in the nest, read as signed.
    Integer(Value),
    /// A parameter: the first divided by the second, rounded down.
    Quotient(Poly, Poly),
    /// A parameter: how many bytes the first pointer lies after the second.
    Distance(Value, Value),
    /// The address in a pointer that does not change in the nest.
    Pointer(Value),
    /// An integer that is not affine, with its least and greatest value if they are known.
    Opaque(Value, Option<[Poly; 2]>),
    /// The least or, with `true`, the greatest of some polynomials.
    Extremum(bool, [Poly; 2]),
}

#[derive(Clone, Debug)]
pub struct Array {
    pub kind: ArrayKind,
    /// The other arrays that it may share bytes with, even behind the guard.
    pub may_overlap: Vec<ArrayId>,
    /// The `!tbaa` that all its accesses have.
    pub type_tag: Option<Md>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArrayKind {
    /// Memory at offsets from a pointer that does not change in the nest.
    Memory { base: Value, is_in_bounds: bool },
    /// Memory of which only alias analysis can tell anything.
    Unknown,
    /// Writes that all store the same number, so that their order does not matter.
    Errno,
    /// A scalar, expanded over the loops in which it is private. [`Storage`](crate::storage::Storage) contracts it again.
    Temporary {
        ty: Type,
        /// The variables whose loops have been distributed between its accesses.
        shared_over: Vec<Symbol>,
    },
}

#[derive(Clone, Default)]
pub struct Model {
    pub symbols: PrimaryMap<Symbol, SymbolKind>,
    pub arrays: PrimaryMap<ArrayId, Array>,
    /// Constraints on the parameters that hold behind the guard.
    pub facts: Vec<Poly>,
    /// Whether there is a guard, so that no parameter is negative.
    pub is_guarded: bool,
    /// A loop that is promised to carry no dependence through memory.
    pub parallel: Option<Symbol>,
    next_statement: u32,
    /// How often the solver has been asked, about this model and all copies of it.
    questions: Rc<Cell<u32>>,
    /// The parameters of each question to which the answer was no.
    pub(crate) decisive: RefCell<BTreeSet<Symbol>>,
}

/// The loops around some part of a tree.
#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Symbol>,
    pub constraints: Vec<Poly>,
}

impl Scope {
    pub fn inside(&self, inner: &Loop) -> Self {
        Self {
            variables: [&self.variables[..], &[inner.variable]].concat(),
            constraints: [&self.constraints[..], &inner.bounds].concat(),
        }
    }
}

impl Model {
    pub fn symbol(&mut self, kind: SymbolKind) -> Symbol {
        let known =
            self.symbols.iter().find(|it| *it.1 == kind && !matches!(kind, SymbolKind::Index(_))).map(|it| it.0);
        known.unwrap_or_else(|| self.symbols.push(kind))
    }

    /// A new variable, named after another.
    pub fn variable_like(&mut self, model: Symbol, suffix: &str) -> Symbol {
        let SymbolKind::Index(name) = &self.symbols[model] else { unreachable!("not a variable") };
        self.symbol(SymbolKind::Index(format!("{name}{suffix}")))
    }

    pub fn is_parameter(&self, symbol: Symbol) -> bool {
        matches!(
            self.symbols.get(symbol),
            Some(SymbolKind::Integer(_) | SymbolKind::Quotient(..) | SymbolKind::Distance(..))
        )
    }

    pub fn is_index(&self, symbol: Symbol) -> bool {
        matches!(self.symbols[symbol], SymbolKind::Index(_))
    }

    pub fn is_invariant(&self, poly: &Poly) -> bool {
        poly.symbols().all(|symbol| self.is_parameter(symbol))
    }

    /// Whether it has only variables and parameters, and each variable is multiplied only by a number.
    pub fn is_affine(&self, poly: &Poly) -> bool {
        let is_fine = |monomial: &Monomial| match monomial[..] {
            [only] if self.is_index(only) => true,
            _ => monomial.iter().all(|&symbol| self.is_parameter(symbol)),
        };
        !poly.has_overflowed() && poly.terms().iter().all(|term| is_fine(&term.0))
    }

    pub fn is_temporary(&self, array: ArrayId) -> bool {
        matches!(self.arrays[array].kind, ArrayKind::Temporary { .. })
    }

    pub fn add_array(&mut self, kind: ArrayKind) -> ArrayId {
        self.arrays.push(Array { kind, may_overlap: Vec::new(), type_tag: None })
    }

    /// A new scalar that is private to each iteration of these loops.
    pub fn temporary(&mut self, ty: Type, variables: &[Symbol], origin: Inst) -> Access {
        let array = self.add_array(ArrayKind::Temporary { ty, shared_over: Vec::new() });
        let subscripts = variables.iter().map(|&variable| variable.into()).collect();
        Access { array, subscripts, offset: Poly::default(), ranges: Vec::new(), size: 1, pointer: None, ty, origin }
    }

    pub fn statement_id(&mut self) -> u32 {
        self.next_statement += 1;
        self.next_statement
    }

    pub fn assignment(&mut self, target: Access, value: Expr) -> Statement {
        let id = self.statement_id();
        Statement { id, when: Vec::new(), predicate: None, target: Some(target), value, effects: Vec::new() }
    }

    /// A copy that may put as many questions to the solver as a new model.
    pub fn with_fresh_budget(&self) -> Self {
        Self { questions: Rc::default(), ..self.clone() }
    }

    pub fn question_count(&self) -> u32 {
        self.questions.get()
    }

    /// Whether the facts may leave a solution in which all of `zeros` are zero and all `constraints` hold.
    pub fn may_hold<'a>(&'a self, zeros: &'a [Poly], constraints: impl IntoIterator<Item = &'a Poly>) -> bool {
        let is_non_negative = |monomial: &Monomial| self.is_guarded && monomial.iter().all(|&it| self.is_parameter(it));
        self.questions.set(self.questions.get().saturating_add(1));
        if self.question_count() > MAX_QUESTIONS {
            return true;
        }
        let constraints: Vec<&Poly> = constraints.into_iter().collect();
        let may_hold = solver::may_hold(zeros, constraints.iter().copied().chain(&self.facts), is_non_negative);
        if !may_hold {
            self.decisive
                .borrow_mut()
                .extend(zeros.iter().chain(constraints).flat_map(Poly::symbols).filter(|&it| self.is_parameter(it)));
        }
        may_hold
    }

    /// Whether the constraint is sure to hold wherever the `known` ones do.
    pub fn implies(&self, known: &[Poly], constraint: &Poly) -> bool {
        constraint.as_constant().is_some_and(|it| it >= 0)
            || !self.may_hold(&[], known.iter().chain([&constraint.complement()]))
    }

    /// The constraints without those that follow from the others and the `known` ones.
    pub fn pruned(&self, known: &[Poly], constraints: Vec<Poly>) -> Vec<Poly> {
        let mut all = [known, &constraints].concat();
        for position in (known.len()..all.len()).rev() {
            let constraint = all.remove(position);
            if !self.implies(&all, &constraint) {
                all.insert(position, constraint.tightened());
            }
        }
        all.split_off(known.len())
    }
}
