//! Which earlier cycle each cycle of a function descends from. It goes by the names of blocks, never by the hints alone.

use rustc_hash::FxHashMap;

use super::snapshot::{Id, Snapshot};

#[derive(Clone, Copy)]
pub struct Ancestor<'s> {
    pub snapshot: &'s Snapshot,
    pub cycle: usize,
    pub relation: Relation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    /// The ancestor was split, and a cycle around this one is the other half.
    InnerHalf,
    Copy,
    Inlined,
}

/// `callee` finds the function that has a block of some name.
pub fn ancestors<'s>(
    old: Option<&'s Snapshot>,
    new: &Snapshot,
    callee: impl Fn(&str) -> Option<&'s Snapshot>,
) -> Vec<Option<Ancestor<'s>>> {
    let mut found: Vec<Option<Ancestor>> = Vec::new();
    for cycle in 0..new.graph.cycles.len() {
        let around = new.graph.ancestors(cycle).filter_map(|outer| found[outer]);
        let taken: Vec<usize> = around.filter(|it| it.relation != Relation::Inlined).map(|it| it.cycle).collect();
        let survivor = old.and_then(|old| survivor(old, new, cycle, &taken));
        found.push(survivor.or_else(|| original(old, new, cycle, &callee)));
    }
    found
}

fn survivor<'s>(old: &'s Snapshot, new: &Snapshot, cycle: usize, taken: &[usize]) -> Option<Ancestor<'s>> {
    let mut votes: FxHashMap<usize, usize> = FxHashMap::default();
    for &block in &new.graph.cycles[cycle].own_blocks {
        if let Some(was_in) =
            old.labelled.get(&new.graph.blocks[block].label).and_then(|&it| old.graph.blocks[it].cycle)
        {
            *votes.entry(was_in).or_default() += 1;
        }
    }
    // A loop also holds what is left of inner loops that have gone, so the outermost candidate counts.
    let rank = |&(candidate, count): &(usize, usize)| {
        let is_taken = taken.contains(&candidate);
        let depth = old.graph.ancestors(candidate).count() as isize;
        let keeps_id = new.id_of(cycle) == Some(Id::Pinned(old.standings[candidate].carries));
        (is_taken, if is_taken { -depth } else { depth }, !keeps_id, std::cmp::Reverse(count), candidate)
    };
    let (cycle, _) = votes.into_iter().min_by_key(rank)?;
    let relation = if taken.contains(&cycle) { Relation::InnerHalf } else { Relation::Same };
    Some(Ancestor { snapshot: old, cycle, relation })
}

/// LLVM names a copy of a block by adding a suffix: `.i` when it inlines, `.us` when it unswitches, and so on.
fn original<'s>(
    old: Option<&'s Snapshot>,
    new: &Snapshot,
    cycle: usize,
    callee: &impl Fn(&str) -> Option<&'s Snapshot>,
) -> Option<Ancestor<'s>> {
    let label = &new.graph.blocks[new.graph.cycles[cycle].header].label;
    let (snapshot, block, relation) = label.rmatch_indices('.').find_map(|(end, _)| {
        let (name, suffix) = (&label[..end], label[end + 1..].split('.').next()?);
        let (snapshot, relation) = match suffix.trim_end_matches(|it: char| it.is_ascii_digit()) {
            "i" => (callee(name)?, Relation::Inlined),
            // The new header of the outer half of a split.
            "outer" => (old?, Relation::Same),
            _ => (old.or_else(|| callee(name))?, Relation::Copy),
        };
        Some((snapshot, *snapshot.labelled.get(name)?, relation))
    })?;
    let mut ancestor = snapshot.graph.blocks[block].cycle?;
    // Copies in several functions can have one name, and the inliner moves no id: so there, the id decides.
    if let (Relation::Inlined, Some(Id::Pinned(owner @ Some(_)))) = (relation, new.id_of(cycle)) {
        let mut candidates = [ancestor].into_iter().chain(snapshot.graph.ancestors(ancestor));
        ancestor = candidates.find(|&it| snapshot.standings[it].carries == owner)?;
    }
    let is_alike = match new.id_of(cycle) {
        Some(Id::Pinned(owner)) => owner == snapshot.standings[ancestor].carries,
        // Such as the remainder that unrolling leaves.
        Some(Id::Derived) => false,
        None => snapshot.id_of(ancestor).is_none(),
    };
    // A new loop is often named after an old one, and need not have its hint.
    (relation != Relation::Copy || is_alike).then_some(Ancestor { snapshot, cycle: ancestor, relation })
}
