//! Variations of an input: other numbers, pointers that overlap, and objects without a byte to spare.

use backedge_interp::embedding::{Kind, Leaf, mask};
use backedge_ir::Int;

use crate::footprint::{Compared, Footprint};
use crate::input::{Datum, Input, Object};

/// Of each object's cells and of the answers, this many of the first can be varied.
const VARIED_PARTS: usize = 12;
const EXTREME_PARTS: usize = 4;

/// An integer of an input, or the offset of a pointer.
#[derive(Clone, Copy)]
pub enum Variable {
    Argument(usize),
    Cell { object: usize, index: usize },
    Answer(usize),
}

impl Input {
    pub fn variables(&self) -> Vec<Variable> {
        let cells = |(object, it): (usize, &Object)| {
            (0..it.cells.len().min(VARIED_PARTS)).map(move |index| Variable::Cell { object, index })
        };
        let answers = (0..self.answers.len().min(VARIED_PARTS)).filter(|&it| !self.answers[it].result.is_empty());
        let all = (0..self.arguments.len()).map(Variable::Argument);
        let all = all.chain(self.objects.iter().enumerate().flat_map(cells)).chain(answers.map(Variable::Answer));
        let can_vary = |&variable: &Variable| match (variable, self.get(variable)) {
            (_, (Leaf { kind: Kind::Int, .. }, Datum::Bits(_))) => true,
            (Variable::Answer(_), _) => false,
            (_, (_, datum)) => matches!(datum, Datum::Pointer { .. }),
        };
        all.filter(can_vary).collect()
    }

    pub fn get(&self, variable: Variable) -> (Leaf, Datum) {
        match variable {
            Variable::Argument(position) => self.arguments[position],
            Variable::Cell { object, index } => {
                let cell = self.objects[object].cells[index];
                (cell.leaf, cell.datum)
            }
            Variable::Answer(index) => self.answers[index].result[0],
        }
    }

    pub fn with(&self, variable: Variable, datum: Datum) -> Self {
        let mut varied = self.clone();
        *match variable {
            Variable::Argument(position) => &mut varied.arguments[position].1,
            Variable::Cell { object, index } => &mut varied.objects[object].cells[index].datum,
            Variable::Answer(index) => &mut varied.answers[index].result[0].1,
        } = datum;
        varied
    }

    /// With `delta` added to an integer, or to the offset of a pointer.
    pub fn moved(&self, variable: Variable, delta: i128) -> Self {
        let datum = match self.get(variable) {
            (leaf, Datum::Bits(bits)) => Datum::Bits(bits.wrapping_add_signed(delta) & mask(leaf.width)),
            (_, Datum::Pointer { object, offset }) => {
                Datum::Pointer { object, offset: offset.wrapping_add(delta as u64) }
            }
            (_, other) => other,
        };
        self.with(variable, datum)
    }

    /// With an integer set to `count`, or a pointer to that many words from the start of its object.
    pub fn counting(&self, variable: Variable, count: u64) -> Self {
        let datum = match self.get(variable) {
            (_, Datum::Pointer { object, .. }) => {
                Datum::Pointer { object, offset: self.objects[object].start + 8 * count }
            }
            (leaf, _) => Datum::Bits(u128::from(count) & mask(leaf.width)),
        };
        self.with(variable, datum)
    }

    /// With each of the first integers in turn the greatest, the least, and all ones.
    pub fn extremes(&self) -> impl Iterator<Item = Self> {
        let is_number = |&variable: &Variable| self.get(variable).0.kind == Kind::Int;
        self.variables().into_iter().filter(is_number).take(EXTREME_PARTS).flat_map(move |variable| {
            let all = mask(self.get(variable).0.width);
            [all >> 1, all ^ all >> 1, all].map(|bits| self.with(variable, Datum::Bits(bits)))
        })
    }

    /// With poison for each pointer argument in turn through which a run of the source has touched nothing.
    pub fn poisoned(&self, footprint: &Footprint) -> impl Iterator<Item = Self> {
        let is_unused = move |&position: &usize| match self.arguments[position].1 {
            Datum::Pointer { object, .. } => footprint.touched.get(object).is_some_and(Option::is_none),
            _ => false,
        };
        let unused = (0..self.arguments.len()).filter(is_unused).take(EXTREME_PARTS);
        unused.map(|position| self.with(Variable::Argument(position), Datum::Poison))
    }

    /// Which operand of a comparison a variable seems to be, by its value: 1 for the first and -1 for the second.
    pub fn bearing(&self, variable: Variable, compared: &Compared) -> Option<i128> {
        let is_near = |side: usize| match (self.get(variable), compared.places) {
            ((_, Datum::Pointer { object, offset }), Some(places)) => places[side] == (object, offset),
            ((leaf, Datum::Bits(bits)), None) => {
                let width = leaf.width.min(compared.operands[side].width());
                let gap = Int::new(width, bits.wrapping_sub(compared.operands[side].unsigned())).signed();
                width > 1 && gap.unsigned_abs() <= 1
            }
            _ => false,
        };
        [(0, 1), (1, -1)].into_iter().find(|&(side, _)| is_near(side)).map(|(_, sign)| sign)
    }

    /// With the pointers into one object moved into another, so that the two places become one.
    pub fn joined(&self, (from, here): (usize, u64), (to, there): (usize, u64)) -> Option<Self> {
        let shift = there.wrapping_sub(here);
        let fits = self.objects[from].start.wrapping_add(shift) < Object::ROOMY;
        if from == to || !fits || !self.objects[from].can_be_shared() || !self.objects[to].can_be_shared() {
            return None;
        }
        let mut joined = self.clone();
        joined.objects[from].cells.clear();
        for datum in joined.data_mut() {
            if let Datum::Pointer { object, offset } = datum
                && *object == from
            {
                (*object, *offset) = (to, offset.wrapping_add(shift));
            }
        }
        Some(joined)
    }

    /// With the pointers to one place given the address of another, but not its provenance.
    pub fn strayed(&self, (owner, here): (usize, u64), (object, offset): (usize, u64)) -> Option<Self> {
        let mut strayed = self.clone();
        let is_here = |datum: &&mut Datum| **datum == Datum::Pointer { object: owner, offset: here };
        *strayed.data_mut().find(is_here)? = Datum::Stray { object, offset, owner };
        [owner, object].iter().all(|&it| self.objects[it].global.is_none()).then_some(strayed)
    }

    /// For each two objects that a run touched: with the first element of one on the last of the other, and on its second.
    pub fn overlaps(&self, footprint: &Footprint) -> Vec<Self> {
        let touched = footprint.touched.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?)));
        let touched: Vec<_> = touched.filter(|&(index, _)| self.objects[index].can_be_shared()).take(3).collect();
        let size_in = |index: usize| self.objects[index].cells.first().map(|cell| cell.leaf.bytes() as u64);
        let mut overlaps = Vec::new();
        for (&(from, moved), &(to, kept)) in touched.iter().flat_map(|a| touched.iter().map(move |b| (a, b))) {
            let element = size_in(to).or(size_in(from)).unwrap_or(4);
            let places = [kept.end.saturating_sub(element), kept.start + element];
            overlaps.extend(places.into_iter().filter_map(|there| self.joined((from, moved.start), (to, there))));
        }
        overlaps
    }

    /// With each object cut down to what a run of the source needs of it.
    pub fn tightened(&self, footprint: &Footprint) -> Option<Self> {
        let (mut tight, mut cuts) = (self.clone(), vec![0; self.objects.len()]);
        for (index, object) in tight.objects.iter_mut().enumerate().filter(|(_, it)| it.size >= Object::ROOMY) {
            let needed = footprint.touched.get(index)?.clone().unwrap_or(object.start..object.start);
            let cut = needed.start.min(object.start) / Object::ALIGNMENT * Object::ALIGNMENT;
            (object.size, object.start, cuts[index]) = (needed.end.max(object.start) - cut, object.start - cut, cut);
            object.cells.retain(|cell| needed.contains(&(cell.offset as u64)));
            object.cells.iter_mut().for_each(|cell| cell.offset -= cut as usize);
        }
        for datum in tight.data_mut() {
            if let Datum::Pointer { object, offset } | Datum::Stray { object, offset, .. } = datum {
                *offset = offset.wrapping_sub(cuts[*object]);
            }
        }
        self.objects.iter().any(|it| it.size >= Object::ROOMY).then_some(tight)
    }
}
