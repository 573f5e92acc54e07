//! Where the scalars of a tree live: array contraction.
//!
//! A scalar needs a cell for each iteration only of the loops that have been distributed between its accesses, and then only
//! for one tile of each. If those are all lanes, the cells are registers. Otherwise they are a buffer on the stack.

use backedge_ir::{Module, SecondaryMap, Type};

use crate::dependence::{Site, sites};
use crate::model::{ArrayId, ArrayKind, Exit, Model};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::{Poly, Symbol};
use crate::tree::{Loop, Mode, Node, Window};

/// The most bytes that all buffers of a nest may take.
pub const MAX_STACK_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Layout {
    pub ty: Type,
    /// The subscripts that choose a cell, by position, each with its range. The last varies fastest.
    pub dimensions: Vec<(usize, Window)>,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// With the position of the subscript that chooses a lane of a vector, if one does.
    Registers(Option<usize>),
    Buffer,
}

pub struct Storage {
    pub layouts: SecondaryMap<ArrayId, Option<Layout>>,
}

impl Layout {
    pub fn cells(&self) -> u64 {
        self.dimensions.iter().fold(1, |cells, it| u64::try_from(it.1.size).unwrap_or(u64::MAX).saturating_mul(cells))
    }

    pub fn bytes(&self, module: &Module) -> u64 {
        self.cells().saturating_mul(module.alloc_size(self.ty).unwrap_or(u64::MAX))
    }
}

impl Storage {
    pub fn of(model: &Model, body: &[Node], exits: &[Exit]) -> Result<Self, Refusal> {
        Self::inside(model, &[], body, exits)
    }

    /// For a part of a tree, with the variables of the loops around it.
    pub fn inside(model: &Model, around: &[Symbol], body: &[Node], exits: &[Exit]) -> Result<Self, Refusal> {
        let (mut all, mut layouts) = (sites(body), SecondaryMap::new());
        all.retain(|site| model.is_temporary(site.access.array));
        all.sort_by_key(|site| site.access.array);
        let results = exits.iter().flat_map(|exit| exit.condition.iter().chain(&exit.values)).flat_map(|it| it.reads());
        // An exit that is never taken may read a scalar whose assignments have gone with their loop.
        for read in results {
            if let ArrayKind::Temporary { ty, .. } = model.arrays[read.array].kind {
                debug_assert!(read.subscripts.is_empty());
                layouts[read.array] = Some(Layout { ty, dimensions: Vec::new(), place: Place::Registers(None) });
            }
        }
        for sites in all.chunk_by(|a, b| a.access.array == b.access.array) {
            let first = sites[0].access;
            layouts[first.array] = Some(layout(model, around, sites).ok_or(Refusal::UnboundedScalar(first.origin))?);
        }
        Ok(Self { layouts })
    }

    pub fn is_in_memory(&self, array: ArrayId) -> bool {
        self.layouts[array].as_ref().is_some_and(|layout| layout.place == Place::Buffer)
    }

    pub fn stack_bytes(&self, module: &Module) -> u64 {
        let buffers = self.layouts.values().flatten().filter(|layout| layout.place == Place::Buffer);
        buffers.fold(0, |total, layout| layout.bytes(module).saturating_add(total))
    }

    /// Proves, apart from how the windows came about, that no subscript leaves its buffer.
    pub fn proved(self, model: &Model, body: &[Node]) -> Result<Self, Refusal> {
        let model = model.with_fresh_budget();
        for site in sites(body).iter().filter(|site| self.is_in_memory(site.access.array)) {
            let is_inside = |(position, window): &(usize, Window)| {
                let offset = &site.access.subscripts[*position] - &window.base;
                let follows_from = |known: Vec<Poly>| {
                    model.implies(&known, &offset) && model.implies(&known, &(-&offset + (window.size - 1)))
                };
                // The whole domain can be too much for the solver.
                follows_from(bounds_behind(site, &offset)) || follows_from(site.domain().cloned().collect())
            };
            if !self.layouts[site.access.array].iter().flat_map(|layout| &layout.dimensions).all(is_inside) {
                return Err(Refusal::UnboundedScalar(site.access.origin));
            }
        }
        Ok(self)
    }

    pub fn within(self, module: &Module, limit: u64) -> Result<Self, Refusal> {
        if self.stack_bytes(module) <= limit { Ok(self) } else { Err(Obstacle::TooMuchStack { limit }.into()) }
    }
}

fn layout(model: &Model, around: &[Symbol], sites: &[Site]) -> Option<Layout> {
    let first = &sites[0];
    let shared = sites.iter().map(|site| crate::dependence::common_loops(first, site).len()).min()?;
    let is_outside = |symbol: Symbol| {
        model.is_parameter(symbol)
            || around.contains(&symbol)
            || first.loops[..shared].iter().any(|it| it.variable == symbol)
    };
    let (mut dimensions, mut are_constant, mut vectors) = (Vec::new(), true, Vec::new());
    for position in 0..first.access.subscripts.len() {
        if sites.iter().all(|site| site.access.subscripts[position] == first.access.subscripts[position])
            && first.access.subscripts[position].symbols().all(is_outside)
        {
            continue;
        }
        let loops: Vec<&Loop> = sites.iter().filter_map(|site| binder(site, position, shared)).collect();
        let is_shared = |window: &Window| {
            window.base.symbols().all(is_outside) && loops.iter().all(|it| windows(it).contains(window))
        };
        let window = windows(loops.first()?).into_iter().filter(is_shared).min_by_key(|window| window.size)?;
        for site in sites {
            match binder(site, position, shared) {
                Some(inner) => are_constant &= inner.has_lanes() && inner.windows.last() == Some(&window),
                // A loop's test reads the first lane.
                None => {
                    are_constant &= loops
                        .iter()
                        .any(|it| windows(it).iter().any(|it| it.base == site.access.subscripts[position]))
                        .then_some(site.access.subscripts[position] == window.base)?
                }
            }
        }
        vectors.extend(loops.iter().any(|it| it.mode == Mode::Vector).then_some(position));
        dimensions.push((position, window));
    }
    let ArrayKind::Temporary { ty, .. } = model.arrays[first.access.array].kind else { unreachable!("it is a scalar") };
    let place = if are_constant && vectors.len() <= 1 { Place::Registers(vectors.pop()) } else { Place::Buffer };
    // The lanes of a vector lie side by side.
    dimensions.sort_by_key(|it| vectors.contains(&it.0));
    Some(Layout { ty, dimensions, place })
}

/// The bounds of the loops whose variables a polynomial mentions, and of those that these mention in turn.
fn bounds_behind(site: &Site, poly: &Poly) -> Vec<Poly> {
    let mut bounds: Vec<Poly> = Vec::new();
    for around in site.loops.iter().rev() {
        if bounds.iter().chain([poly]).any(|it| it.mentions(around.variable)) {
            bounds.extend(around.bounds.iter().cloned());
        }
    }
    bounds
}

/// The loop whose variable a subscript is, if it lies below those that all accesses share.
fn binder<'a>(site: &Site<'a>, position: usize, shared: usize) -> Option<&'a Loop> {
    let variable = site.access.subscripts[position].as_symbol()?;
    site.loops[shared..].iter().copied().find(|it| it.variable == variable)
}

fn windows(inner: &Loop) -> Vec<Window> {
    let whole = inner.start().zip(inner.constant_extent()).map(|(base, size)| Window { base, size: size.max(1) });
    inner.windows.iter().cloned().chain(whole).collect()
}
