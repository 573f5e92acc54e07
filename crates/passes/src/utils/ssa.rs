//! Giving one variable that is defined in several blocks the phis that it needs.
//!
//! It searches back from each use to the definitions, so it needs no dominator tree and works in the middle of edits.
//! Its time grows with the blocks between them.

use backedge_ir::{Block, Function, Inst, Operand, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// After this many sweeps, phis that are still redundant are left in place.
const MAX_SWEEPS: usize = 32;

pub struct SsaBuilder {
    ty: Type,
    /// The value that new phis are named after.
    model: Value,
    definitions: FxHashMap<Block, Value>,
    at_start: FxHashMap<Block, Value>,
    /// Every phi that has been added.
    pub phis: Vec<Inst>,
}

/// The value at some point, while phis have yet to be made.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Known(Value),
    /// That at the start of the block with this index in the search.
    StartOf(usize),
}

struct Searched {
    block: Block,
    incoming: SmallVec<[Source; 2]>,
    /// The block's own index for as long as it seems to need a phi.
    same_as: Source,
}

impl SsaBuilder {
    /// A variable of the type of `model`, and named after it.
    pub fn new(func: &Function, model: impl Into<Value>) -> Self {
        let model = model.into();
        Self {
            ty: func.ty(model),
            model,
            definitions: FxHashMap::default(),
            at_start: FxHashMap::default(),
            phis: Vec::new(),
        }
    }

    /// Says what the variable is at the end of a block. All definitions come before the first question.
    pub fn define(&mut self, block: Block, value: impl Into<Value>) {
        self.definitions.insert(block, value.into());
    }

    pub fn value_at_end(&mut self, func: &mut Function, block: Block) -> Value {
        match self.definitions.get(&block) {
            Some(&value) => func.resolve(value),
            None => self.value_at_start(func, block),
        }
    }

    /// The value on entering the block. It is poison along paths that have no definition.
    pub fn value_at_start(&mut self, func: &mut Function, block: Block) -> Value {
        if !self.at_start.contains_key(&block) {
            let mut searched = self.search(func, block);
            remove_trivial_phis(&mut searched, func.module.poison(self.ty));
            self.materialize(func, &mut searched);
        }
        func.resolve(self.at_start[&block])
    }

    /// Points an operand at the variable. A user that is not a phi must come before any definition in its block.
    pub fn rewrite_use(&mut self, func: &mut Function, user: Inst, position: usize) {
        let block = func.use_block(user, position);
        let is_phi = func.op(user) == backedge_ir::Op::Phi;
        let value = if is_phi { self.value_at_end(func, block) } else { self.value_at_start(func, block) };
        func.set_operand(user, position, value, Operand::Equal);
    }

    fn search(&self, func: &Function, start: Block) -> Vec<Searched> {
        let new = |block, index| Searched { block, incoming: SmallVec::new(), same_as: Source::StartOf(index) };
        let (mut searched, mut indices) = (vec![new(start, 0)], FxHashMap::from_iter([(start, 0)]));
        let mut next = 0;
        while let Some(block) = searched.get(next).map(|entry| entry.block) {
            for source in func.predecessors(block) {
                let incoming = match self.definitions.get(&source).or_else(|| self.at_start.get(&source)) {
                    Some(&value) => Source::Known(func.resolve(value)),
                    None => Source::StartOf(*indices.entry(source).or_insert_with(|| {
                        searched.push(new(source, searched.len()));
                        searched.len() - 1
                    })),
                };
                searched[next].incoming.push(incoming);
            }
            next += 1;
        }
        searched
    }

    fn materialize(&mut self, func: &mut Function, searched: &mut [Searched]) {
        let first_new = self.phis.len();
        let joins: Vec<usize> =
            (0..searched.len()).filter(|&index| searched[index].same_as == Source::StartOf(index)).collect();
        for &index in &joins {
            let phi = func.insert_uniform_phi(searched[index].block, func.module.poison(self.ty));
            func.name_after(phi, self.model, "");
            searched[index].same_as = Source::Known(phi.into());
            self.phis.push(phi);
        }
        let value_of = |searched: &mut [Searched], source| match representative(searched, source) {
            Source::Known(value) => value,
            Source::StartOf(_) => unreachable!("every join has its phi"),
        };
        for (&index, &phi) in joins.iter().zip(&self.phis[first_new..]) {
            for (slot, source) in std::mem::take(&mut searched[index].incoming).into_iter().enumerate() {
                func.fill_phi(phi, slot, value_of(searched, source));
            }
        }
        for index in 0..searched.len() {
            self.at_start.insert(searched[index].block, value_of(searched, Source::StartOf(index)));
        }
    }
}

/// A phi is trivial if it merges only itself and one other value.
fn remove_trivial_phis(searched: &mut [Searched], poison: Value) {
    for _ in 0..MAX_SWEEPS {
        let mut changed = false;
        for index in (0..searched.len()).rev() {
            let own = Source::StartOf(index);
            if searched[index].same_as != own {
                continue;
            }
            let incoming = std::mem::take(&mut searched[index].incoming);
            let mut others =
                incoming.iter().map(|&source| representative(searched, source)).filter(|&source| source != own);
            let first = others.next().unwrap_or(Source::Known(poison));
            if others.all(|other| other == first) {
                (searched[index].same_as, changed) = (first, true);
            }
            searched[index].incoming = incoming;
        }
        if !changed {
            break;
        }
    }
}

fn representative(searched: &mut [Searched], mut source: Source) -> Source {
    while let Source::StartOf(index) = source
        && searched[index].same_as != source
    {
        source = searched[index].same_as;
        if let Source::StartOf(next) = source {
            searched[index].same_as = searched[next].same_as;
        }
    }
    source
}
