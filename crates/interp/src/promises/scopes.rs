//! `!alias.scope` and `!noalias`. They relate the accesses of one call of a function, and a scope starts afresh each time
//! that it is declared.

use backedge_ir::{Md, Module, ReadWrite};
use rustc_hash::FxHashMap;

use super::ledger::{Ledger, Relation};
use crate::code::{RareFacts, nodes};
use crate::machine::Machine;
use crate::stop::{Check, Run, broken};

/// The two lists of an access.
type Class = (Option<Md>, Option<Md>);

#[derive(Default)]
pub struct Scopes {
    pub(super) ledger: Ledger,
    /// Rises whenever a scope starts afresh.
    clock: u32,
    declared_at: FxHashMap<Md, u32>,
    /// When the scopes that are never declared last started afresh.
    undeclared_at: u32,
    classes: Vec<Class>,
    class_numbers: FxHashMap<Class, u32>,
    /// For two classes, each set of scopes that keeps them apart.
    reasons: FxHashMap<(u32, u32), Vec<Vec<Md>>>,
}

/// For each domain in which `no_alias` lists all of `scopes`, those scopes.
fn reasons(module: &Module, scopes: Option<Md>, no_alias: Option<Md>) -> Vec<Vec<Md>> {
    let Some((scopes, no_alias)) = scopes.zip(no_alias) else { return Vec::new() };
    let mut domains: Vec<(Md, Vec<Md>)> = Vec::new();
    for scope in nodes(module, scopes) {
        let Some(domain) = module.md_operands(scope).get(1).and_then(|operand| operand.node()) else { continue };
        match domains.iter_mut().find(|known| module.same_node(known.0, domain)) {
            Some((_, members)) => members.push(scope),
            None => domains.push((domain, vec![scope])),
        }
    }
    let is_listed = |scope: &Md| nodes(module, no_alias).any(|listed| listed == *scope);
    domains.into_iter().map(|(_, members)| members).filter(|members| members.iter().all(is_listed)).collect()
}

impl Machine<'_, '_> {
    fn scopes(&mut self) -> &mut Scopes {
        self.frames.last_mut().expect("a function is running").scopes.get_or_insert_default()
    }

    pub fn declare_scope(&mut self, scope: Md) {
        let scopes = self.scopes();
        scopes.clock = scopes.clock.wrapping_add(1);
        scopes.declared_at.insert(scope, scopes.clock);
    }

    /// LLVM's loop versioning makes scopes that it does not declare, and that hold for one run of an inner loop only.
    pub(super) fn renew_undeclared_scopes(&mut self) {
        let scopes = self.scopes();
        scopes.clock = scopes.clock.wrapping_add(1);
        scopes.undeclared_at = scopes.clock;
    }

    pub(super) fn check_scopes(
        &mut self,
        frame: usize,
        facts: &RareFacts,
        address: u64,
        size: usize,
        mode: ReadWrite,
    ) -> Run {
        let (class, module) = ((facts.scopes, facts.no_alias), self.program.module);
        if class == (None, None) {
            return Ok(());
        }
        let code = self.frames[frame].code;
        let Scopes { ledger, clock, declared_at, undeclared_at, classes, class_numbers, reasons: known } =
            &mut **self.frames[frame].scopes.get_or_insert_default();
        let own = *class_numbers.entry(class).or_insert_with(|| {
            classes.push(class);
            classes.len() as u32 - 1
        });
        let start = |scope: &Md| match code.declared_scopes.contains(scope) {
            true => declared_at.get(scope).copied().unwrap_or(0),
            false => *undeclared_at,
        };
        // When each scope that these lists name last started.
        let starts = |(scopes, no_alias): Class| {
            scopes.into_iter().chain(no_alias).flat_map(|list| nodes(module, list)).map(|it| start(&it))
        };
        let newest = starts(class).max().unwrap_or(0);
        let relation = |party: u64| {
            let (other, time) = ((party >> 32) as u32, party as u32);
            let (scopes, no_alias) = classes[other as usize];
            let reasons = known
                .entry((own, other))
                .or_insert_with(|| [reasons(module, class.0, no_alias), reasons(module, scopes, class.1)].concat());
            match () {
                () if reasons.iter().any(|reason| reason.iter().all(|scope| start(scope) <= time)) => {
                    Relation::Excluded
                }
                () if other == own && time >= newest => Relation::Same,
                // One record of each class is enough to keep a line's list short, at the price of missing a few breaches.
                () if other == own => Relation::Expired,
                () => Relation::Unrelated,
            }
        };
        if ledger.record(u64::from(own) << 32 | u64::from(*clock), address, size, mode, relation) {
            return Ok(());
        }
        broken(Check::NoAlias, "two accesses that !alias.scope and !noalias keep apart touch the same memory")
    }
}
