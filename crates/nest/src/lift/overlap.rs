//! Which arrays may overlap: the guard tests those whose extents are known, and dependences take the worst of the others.

use backedge_analysis::memory::ObjectKind;
use backedge_ir::{Inst, MdKind, MdOperand, Promise, Value};
use rustc_hash::FxHashSet;

use super::{Lifter, Purpose};
use crate::dependence::{Site, sites};
use crate::model::{ArrayId, ArrayKind, Exit, GuardStep, Rows, Scope, Span, SymbolKind};
use crate::obstacle::{Obstacle, Refusal};
use crate::parameters::parameters_in;
use crate::poly::Poly;
use crate::tree::Node;

/// More tests than this would cost too much before each run of the nest.
const MAX_CHECKS: usize = 128;

struct Accessed<'a> {
    array: ArrayId,
    sites: Vec<Site<'a>>,
    /// Worked out when they are first needed.
    spans: Option<Option<Vec<Span>>>,
}

impl Lifter<'_, '_> {
    pub(super) fn separate_arrays(&mut self, body: &[Node], exits: &[Exit]) -> Result<(), Refusal> {
        let mut arrays: Vec<Accessed> = Vec::new();
        for site in sites(body).into_iter().filter(|site| !self.model.is_temporary(site.access.array)) {
            match arrays.iter_mut().find(|it| it.array == site.access.array) {
                Some(known) => known.sites.push(site),
                None => arrays.push(Accessed { array: site.access.array, sites: vec![site], spans: None }),
            }
        }
        for Accessed { array, sites, .. } in &arrays {
            let mut tags = sites.iter().map(|site| self.func.attached(site.access.origin, MdKind::Tbaa));
            self.model.arrays[*array].type_tag =
                tags.next().flatten().filter(|&first| tags.all(|tag| tag == Some(first)));
        }
        for (first, second) in (0..arrays.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let side = |site: &Site| (site.access.origin, site.writes);
            let conflicts = |a: &Site| arrays[second].sites.iter().any(|b| self.may_conflict(side(a), side(b)));
            if !arrays[first].sites.iter().any(conflicts) {
                continue;
            }
            let (own, others) = (self.spans(&mut arrays[first]), self.spans(&mut arrays[second]));
            if !own.zip(others).is_some_and(|(own, others)| self.require_disjoint(&own, &others)) {
                let (a, b) = (arrays[first].array, arrays[second].array);
                self.model.arrays[a].may_overlap.push(b);
                self.model.arrays[b].may_overlap.push(a);
            }
        }
        self.choose_steps(body, exits);
        for step in self.guard.steps.clone() {
            let GuardStep::Compute(load) = step else { continue };
            self.protect_load(load, &mut arrays)?;
        }
        match self.guard.disjoint.len() {
            ..=MAX_CHECKS => Ok(()),
            _ => Err(Obstacle::TooManyChecks { limit: MAX_CHECKS }.into()),
        }
    }

    /// Keeps the steps that the tree and the guard need.
    fn choose_steps(&mut self, body: &[Node], exits: &[Exit]) {
        let (func, mut pending) = (self.func, Vec::<Value>::new());
        self.guard.parameters = self.model.decisive.take().into_iter().collect();
        self.guard.parameters = parameters_in(&self.model, body, exits, &self.guard);
        for &symbol in &self.guard.parameters {
            match self.model.symbols[symbol] {
                SymbolKind::Integer(value) | SymbolKind::Pointer(value) => pending.push(value),
                SymbolKind::Distance(to, from) => pending.extend([to, from]),
                _ => {}
            }
        }
        let base = |site: &Site| {
            if let ArrayKind::Memory { base, .. } = self.model.arrays[site.access.array].kind {
                Some(base)
            } else {
                None
            }
        };
        pending.extend(sites(body).iter().filter_map(base));
        let condition = |step: &GuardStep| {
            if let GuardStep::Require(edge) = step { Some(func.operand(func.terminator(edge.from), 0)) } else { None }
        };
        pending.extend(self.region.steps.iter().filter_map(condition));
        pending.extend(
            self.region
                .steps
                .iter()
                .flat_map(|step| if let GuardStep::Equal(a, b) = *step { vec![a, b] } else { Vec::new() }),
        );
        // Two values have been taken for one, which may have cancelled out since.
        let is_symbol = |first: &Value| {
            self.model
                .symbols
                .values()
                .any(|it| matches!(*it, SymbolKind::Integer(own) | SymbolKind::Pointer(own) if own == *first))
        };
        pending.extend(self.region.twins(func).into_iter().map(|twin| twin.1).filter(is_symbol));
        let mut needed: FxHashSet<Inst> = FxHashSet::default();
        while let Some(value) = pending.pop() {
            let inst = self.region.invariant(func, value).and_then(Value::as_inst);
            if let Some(inst) = inst.filter(|&inst| self.region.contains(func.block_of(inst)) && needed.insert(inst)) {
                pending.extend(func.operands(inst));
            }
        }
        let is_needed = |step: &GuardStep| !matches!(step, GuardStep::Compute(inst) if !needed.contains(inst));
        self.guard.steps = self.region.steps.iter().copied().filter(is_needed).collect();
        self.guard.twins = self.region.twins(func);
    }

    /// Has the guard show that no write changes what an instruction that it runs ahead loads.
    fn protect_load(&mut self, load: Inst, arrays: &mut [Accessed]) -> Result<(), Refusal> {
        let clobbers = self.region.clobbers[&load].clone();
        for accessed in arrays {
            let is_writer = |site: &&Site| site.writes && clobbers.contains(&site.access.origin);
            let Some(writer) = accessed.sites.iter().find(is_writer).map(|site| site.access.origin) else { continue };
            if !self.may_conflict((load, false), (writer, true))
                && !matches!(self.model.arrays[accessed.array].kind, ArrayKind::Memory { .. })
            {
                continue;
            }
            let read = self.loads[&load].clone();
            let own = Span { array: read.array, end: &read.offset + read.size, start: read.offset, rows: None };
            let is_known = read.pointer.is_none() && self.model.is_invariant(&own.start);
            if !self.spans(accessed).is_some_and(|spans| is_known && self.require_disjoint(&[own], &spans)) {
                return Err(Refusal::Clobbered { load, writer });
            }
        }
        Ok(())
    }

    fn spans(&mut self, accessed: &mut Accessed) -> Option<Vec<Span>> {
        let Accessed { array, sites, spans } = accessed;
        spans.get_or_insert_with(|| self.find_spans(*array, sites)).clone()
    }

    fn find_spans(&mut self, array: ArrayId, sites: &[Site]) -> Option<Vec<Span>> {
        let ArrayKind::Memory { base, .. } = self.model.arrays[array].kind else { return None };
        let (offsets, mut conditions): (Vec<Poly>, _) =
            (sites.iter().map(|it| it.access.offset.clone()).collect(), Vec::new());
        let [starts, ends] = self.model.is_guarded.then(|| self.extremes(sites, &offsets, &mut conditions))??;
        let pairs: Vec<(&Poly, &Poly)> =
            starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end))).collect();
        let half_of_memory = 1 << (self.width_of(base)? - 1);
        conditions.extend(pairs.iter().map(|&(start, end)| start - end + half_of_memory));
        self.assume(&Scope::default(), &conditions).then_some(())?;
        let rows = if let [(start, _)] = pairs[..] { self.rows(sites, start) } else { None };
        Some(
            pairs
                .into_iter()
                .map(|(start, end)| Span { array, start: start.clone(), end: end.clone(), rows: rows.clone() })
                .collect(),
        )
    }

    /// The columns that a tile of a matrix takes up, if it starts in the first of them.
    fn rows(&mut self, sites: &[Site], start: &Poly) -> Option<Rows> {
        let [stride] = <[Poly; 1]>::try_from(self.strides(sites, true)?).ok()?;
        let column = |offset: &Poly| self.split(offset, std::slice::from_ref(&stride))?.pop();
        let (columns, first): (Vec<Poly>, _) =
            (sites.iter().map(|it| column(&it.access.offset)).collect::<Option<_>>()?, column(start)?);
        let mut conditions = Vec::new();
        let [starts, mut ends] = self.extremes(sites, &columns, &mut conditions)?;
        let is_sure =
            starts == [first.clone()] && ends.len() == 1 && conditions.iter().all(|it| self.model.implies(&[], it));
        let width = ends.pop()? - first;
        // If the rows are sure to fill their stride, no other tile fits between them.
        (is_sure && !self.model.implies(&[], &(&width - &stride))).then_some(Rows { stride, width })
    }

    /// False if the guard could never pass.
    fn require_disjoint(&mut self, own: &[Span], others: &[Span]) -> bool {
        let base = |span: &Span| match self.model.arrays[span.array].kind {
            ArrayKind::Memory { base, .. } => Some((base, self.func.ty(base))),
            _ => None,
        };
        let pairs: Vec<[Span; 2]> = own.iter().flat_map(|a| others.iter().map(|b| [a.clone(), b.clone()])).collect();
        let is_possible = |[a, b]: &[Span; 2]| match base(a).zip(base(b)) {
            Some((x, y)) if x == y && a.rows.is_none() => {
                [&b.start - &a.end, &a.start - &b.end].iter().any(|gap| self.model.may_hold(&[], [gap]))
            }
            bases => bases.is_some_and(|(x, y)| x.1 == y.1),
        };
        let is_possible = pairs.iter().all(is_possible);
        self.guard.disjoint.extend(pairs.into_iter().filter(|_| is_possible));
        is_possible
    }

    /// A promise of `parallel_accesses` counts if it covers every access of the nest.
    ///
    /// Clang also makes it where it is false: for the chunks of a dynamic OpenMP schedule, whose iterations share their
    /// thread's memory, and for the private arrays of `omp simd`, which share one slot. So it counts only for a pragma,
    /// and only if nothing on the stack is written.
    pub(super) fn note_parallel_loop(&mut self, roots: &[backedge_ir::Loop], body: &[Node]) {
        let (func, module) = (self.func, self.func.module);
        let promises = func.loop_hints(self.loops.header(roots[0])).promises(module, Promise::ParallelAccesses);
        let groups: Vec<&MdOperand> = promises.flat_map(|promise| &module.md_operands(promise)[1..]).collect();
        let is_covered = |site: &Site| {
            let Some(own) = func.attached(site.access.origin, MdKind::AccessGroup) else { return false };
            module.md_operands(own).iter().chain([&MdOperand::Node(own)]).any(|group| groups.contains(&group))
        };
        let may_write_stack = |site: &Site| {
            let is_stack = |kind| matches!(kind, ObjectKind::Stack | ObjectKind::Unknown);
            let written = site.writes.then(|| self.location((site.access.origin, true))).flatten();
            written.is_some_and(|it| it.objects().iter().any(|object| is_stack(object.kind)))
        };
        let is_promised = |site: &Site| is_covered(site) && !may_write_stack(site);
        if self.purpose == Purpose::RunInLanes
            && roots.len() == 1
            && sites(body).iter().all(|it| self.model.is_temporary(it.access.array) || is_promised(it))
        {
            self.model.parallel = Some(self.counting(roots[0]).variable).filter(|_| !groups.is_empty());
        }
    }
}
