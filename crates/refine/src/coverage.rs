//! What has been checked, and what has not.

use std::collections::BTreeMap;

use backedge_interp::Program;
use backedge_ir::{Block, Op};
use backedge_text::LocalNames;
use rustc_hash::FxHashSet;

use crate::search::Found;
use crate::{Behaviour, Verdict};

/// Which functions of a source have been checked. One counts if some run that was compared entered it.
#[derive(Clone)]
pub struct Coverage {
    /// By position.
    names: Vec<String>,
    /// For each function, why it has not been checked.
    reasons: BTreeMap<String, Option<String>>,
    /// Blocks of the target.
    reached: FxHashSet<(usize, Block)>,
    cut_short: BTreeMap<String, u64>,
    /// The functions that may no longer end, which no other run makes up for.
    outlasting: FxHashSet<String>,
}

impl Coverage {
    pub fn new(source: &Program) -> Self {
        let names: Vec<String> = source.functions().iter().map(|func| func.name().into_owned()).collect();
        let reasons = names.iter().map(|name| (name.clone(), Some("no run that was compared calls it".into())));
        let (reasons, reached, outlasting) = (reasons.collect(), FxHashSet::default(), FxHashSet::default());
        Self { reasons, names, reached, cut_short: BTreeMap::new(), outlasting }
    }

    fn enter(&mut self, position: usize) {
        let name = &self.names[position];
        if let Some(reason) = self.reasons.get_mut(name).filter(|_| !self.outlasting.contains(name)) {
            *reason = None;
        }
    }

    fn fail(&mut self, function: &str, reason: String) {
        if let Some(Some(known)) = self.reasons.get_mut(function) {
            *known = reason;
        }
    }

    pub fn note(&mut self, behaviour: &Behaviour, verdict: &Verdict) {
        match verdict {
            Verdict::Unchecked(reason) => self.fail(behaviour.function(), reason.clone()),
            _ => {
                let blocks = behaviour.cases.iter().flat_map(|case| &case.model.footprint.blocks);
                blocks.for_each(|&(position, _)| self.enter(position));
            }
        }
    }

    pub(crate) fn retain(&mut self, is_counted: &dyn Fn(&str) -> bool) {
        self.reasons.retain(|function, _| is_counted(function));
    }

    pub(crate) fn give_up(&mut self, function: &str) {
        self.fail(function, "the time ran out".into());
    }

    pub(crate) fn note_search(&mut self, function: &str, found: &Found) {
        found.entered.iter().for_each(|&position| self.enter(position));
        self.fail(function, found.obstacles.reason());
        if let Some(reason) = &found.outlasting {
            self.reasons.insert(function.into(), Some(reason.clone()));
            self.outlasting.insert(function.into());
        }
        self.reached.extend(found.reached.iter().copied());
        self.cut_short.extend(found.cut_short_at.map(|limit| (function.to_owned(), limit)));
    }

    pub fn is_checked(&self, function: &str) -> bool {
        self.reasons.get(function).is_some_and(Option::is_none)
    }

    pub fn checked(&self) -> usize {
        self.reasons.values().filter(|reason| reason.is_none()).count()
    }

    /// Each function that has not been checked, with the reason.
    pub fn unchecked(&self) -> impl Iterator<Item = (&str, &str)> {
        self.reasons.iter().filter_map(|(function, reason)| Some((function.as_str(), reason.as_deref()?)))
    }

    /// The functions whose runs were stopped in code that no other run got through, each with the limit on steps.
    pub fn cut_short(&self) -> impl Iterator<Item = (&str, u64)> {
        self.cut_short.iter().map(|(function, &limit)| (function.as_str(), limit))
    }

    /// For each checked function of the target, the labels of the blocks that no compared run reached, if there are any.
    ///
    /// Left out are blocks that no path leads to, and those that hold nothing but `unreachable`.
    pub fn unreached(&self, target: &Program) -> Vec<(String, Vec<String>)> {
        let mut all = Vec::new();
        for (position, func) in target.functions().iter().enumerate() {
            let is_missed = |&block: &Block| {
                !self.reached.contains(&(position, block))
                    && func.dominators().is_reachable(block)
                    && func.insts(block).any(|inst| func.op(inst) != Op::Unreachable)
            };
            let missed: Vec<Block> = func.blocks().filter(is_missed).collect();
            if !missed.is_empty() && self.reasons.get(&*func.name()).is_none_or(Option::is_none) {
                let names = LocalNames::new(func);
                all.push((func.name().into_owned(), missed.into_iter().map(|block| names.block(block)).collect()));
            }
        }
        all
    }
}
