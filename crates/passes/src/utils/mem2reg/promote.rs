//! Rewriting allocas as SSA values.
//!
//! Each is handled alone, in time that grows with its accesses and its joins and not with the function. A phi may be
//! needed at each block of the iterated frontier of its stores, but is made only once a load needs it.

use std::sync::Arc;

use backedge_ir::{Block, DomTree, Function, Inst, Op, SecondaryMap, Type, Value};
use rustc_hash::FxHashMap;

use super::Access;
use super::frontiers::Frontiers;
use super::variables::Variables;

/// After this many sweeps, phis that are still redundant are left in place.
const MAX_SWEEPS: usize = 16;

/// Promotes allocas whose only uses are lifetime markers and simple loads and stores of one type.
pub fn promote(func: &mut Function, allocas: &[Inst], accesses: &[Access]) {
    if allocas.is_empty() {
        return;
    }
    // Each alloca's uses, in the order of the text, are one range of `uses`.
    let mut next_use: SecondaryMap<Inst, Option<u32>> = func.inst_table();
    let mut total = 0;
    for &alloca in allocas {
        next_use[alloca] = Some(total);
        total += func.use_count(alloca) as u32;
    }
    let mut uses = vec![allocas[0]; total as usize];
    for &Access { alloca, inst } in accesses {
        if let Some(next) = next_use[alloca] {
            (uses[next as usize], next_use[alloca]) = (inst, Some(next + 1));
        }
    }

    let mut promoter = Promoter {
        dominators: func.dominators(),
        frontiers: None,
        variables: Variables::new(func),
        stores: Vec::new(),
        exposed_loads: Vec::new(),
        reach: Vec::new(),
        joins: FxHashMap::default(),
        phis: Vec::new(),
    };
    let mut rest = &uses[..];
    for &alloca in allocas {
        let own = rest.split_off(..func.use_count(alloca)).expect("all uses were collected");
        promoter.promote(func, alloca, own);
    }
    remove_trivial_phis(func, &promoter.dominators, promoter.phis);
}

/// What a variable holds at the end of a block.
#[derive(Clone, Copy)]
enum Contents {
    Stored(Value),
    /// What it held on entering this join.
    Joined(Block),
}

struct Promoter {
    dominators: Arc<DomTree>,
    frontiers: Option<Frontiers>,
    variables: Variables,
    /// The last value stored in each block.
    stores: Vec<(Block, Contents)>,
    /// The loads that no store in their own block comes before.
    exposed_loads: Vec<Inst>,
    /// From each of these places in the dominator tree's preorder up to the next, the contents at the end of a block.
    reach: Vec<(u32, Option<Contents>)>,
    joins: FxHashMap<Block, Option<Inst>>,
    phis: Vec<Inst>,
}

impl Promoter {
    fn promote(&mut self, func: &mut Function, alloca: Inst, uses: &[Inst]) {
        let declarations = self.variables.take(func, alloca);
        self.stores.clear();
        for &inst in uses {
            let block = func.block_of(inst);
            let local = self.stores.last().filter(|last| last.0 == block).map(|last| last.1);
            match (func.op(inst), local) {
                (Op::Load(_), Some(Contents::Stored(value))) => func.replace(inst, value),
                (Op::Load(_), _) => self.exposed_loads.push(inst),
                (Op::Store(_), _) => {
                    let value = func.operand(inst, 0);
                    self.stores.truncate(self.stores.len() - usize::from(local.is_some()));
                    self.stores.push((block, Contents::Stored(value)));
                    declarations.describe(func, value, |func, record| func.insert_record(inst, record));
                    func.remove(inst);
                }
                _ => func.remove(inst),
            }
        }
        if let Some(&load) = self.exposed_loads.first() {
            let first_phi = self.phis.len();
            self.replace_exposed_loads(func, alloca, func.ty(load));
            for &phi in &self.phis[first_phi..] {
                if let Some(at) =
                    (!declarations.is_empty()).then(|| func.first_insertion_point(func.block_of(phi))).flatten()
                {
                    declarations.describe(func, phi.into(), |func, record| func.insert_record_first(at, record));
                }
            }
        }
        func.remove(alloca);
    }

    fn replace_exposed_loads(&mut self, func: &mut Function, alloca: Inst, ty: Type) {
        let mut loads = std::mem::take(&mut self.exposed_loads);
        if let [(home, Contents::Stored(value))] = self.stores[..]
            && loads.iter().all(|&load| self.dominators.strictly_dominates(home, func.block_of(load)))
        {
            loads.drain(..).for_each(|load| func.replace(load, value));
        } else {
            self.map_reach(func);
            let mut unfilled = self.phis.len();
            for load in loads.drain(..) {
                let block = func.block_of(load);
                let contents = match self.dominators.parent(block) {
                    _ if self.joins.contains_key(&block) => Some(Contents::Joined(block)),
                    parent => parent.and_then(|parent| self.contents_at_end(parent)),
                };
                let value = self.value_of(func, contents, alloca, ty);
                func.replace(load, value);
            }
            while let Some(&phi) = self.phis.get(unfilled) {
                for slot in 0..func.operand_count(phi) {
                    let value = self.value_of(func, self.contents_at_end(func.use_block(phi, slot)), alloca, ty);
                    func.fill_phi(phi, slot, value);
                }
                unfilled += 1;
            }
        }
        self.exposed_loads = loads;
    }

    fn map_reach(&mut self, func: &Function) {
        let dominators = &*self.dominators;
        let frontiers = self.frontiers.get_or_insert_with(|| Frontiers::new(func, dominators));
        let joins = frontiers.iterated(self.stores.iter().map(|store| store.0));
        self.joins = joins.iter().map(|&join| (join, None)).collect();
        self.stores.extend(joins.iter().map(|&join| (join, Contents::Joined(join))));
        // The sort is stable, so where a join also stores, the store is the one that stays.
        self.stores.sort_by_key(|store| dominators.preorder_index(store.0));
        self.stores.dedup_by_key(|store| store.0);

        self.reach.clear();
        let mut open: smallvec::SmallVec<[(u32, Contents); 8]> = smallvec::SmallVec::new();
        for definition in self.stores.iter().map(Some).chain([None]) {
            let start = definition.map_or(u32::MAX, |store| dominators.preorder_index(store.0));
            while let Some(&(end, _)) = open.last().filter(|last| last.0 <= start) {
                open.pop();
                self.reach.push((end, open.last().map(|outer| outer.1)));
            }
            if let Some(&(block, contents)) = definition {
                open.push((start + dominators.subtree(block).len() as u32, contents));
                self.reach.push((start, Some(contents)));
            }
        }
    }

    fn contents_at_end(&self, block: Block) -> Option<Contents> {
        let place = self.dominators.preorder_index(block);
        self.reach[self.reach.partition_point(|entry| entry.0 <= place).checked_sub(1)?].1
    }

    fn value_of(&mut self, func: &mut Function, contents: Option<Contents>, alloca: Inst, ty: Type) -> Value {
        match contents {
            None => func.module.undef(ty),
            Some(Contents::Stored(value)) => value,
            Some(Contents::Joined(block)) => {
                let phi = self.joins.entry(block).or_default().get_or_insert_with(|| {
                    let phi = func.insert_uniform_phi(block, func.module.poison(ty));
                    func.name_after(phi, alloca, ".0");
                    self.phis.push(phi);
                    phi
                });
                (*phi).into()
            }
        }
    }
}

fn remove_trivial_phis(func: &mut Function, dominators: &DomTree, mut phis: Vec<Inst>) {
    for _ in 0..MAX_SWEEPS {
        let before = phis.len();
        phis.reverse();
        phis.retain(|&phi| sole_value(func, dominators, phi).map(|value| func.replace(phi, value)).is_none());
        if phis.len() == before {
            break;
        }
    }
}

/// The one value that the phi merges with itself, or with undef where that may be taken to be the same.
fn sole_value(func: &Function, dominators: &DomTree, phi: Inst) -> Option<Value> {
    let undef = func.module.undef(func.ty(phi));
    let Some(value) = func.only_value(phi, |it| it == undef) else {
        return func.operands(phi).all(|it| it == phi || it == undef).then_some(undef);
    };
    let stands_for_undef = || {
        let is_available = |(inst, op): (Inst, Op)| {
            !op.is_terminator() && dominators.strictly_dominates(func.block_of(inst), func.block_of(phi))
        };
        func.definition(value).is_none_or(is_available) && backedge_analysis::values::is_well_defined(func, value)
    };
    (func.operands(phi).all(|it| it != undef) || stands_for_undef()).then_some(value)
}
