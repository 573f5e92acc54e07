//! Names of values and blocks. They need not be unique: the writer numbers those that clash.

use crate::{Block, Function, Identifier, Inst, Value, ValueKind};

id! {
    pub(super) struct NameId;
}

/// A name from the input, and what a pass has added to it.
#[derive(Clone, Copy, Debug)]
pub struct Name<'m> {
    pub stem: &'m [u8],
    /// `None` for the one value that the input gave this name, which keeps it in any clash.
    pub suffix: Option<&'static str>,
}

impl<'m> Function<'m> {
    pub fn value_name(&self, value: impl Into<Value>) -> Option<Name<'m>> {
        match value.into().kind() {
            ValueKind::Inst(inst) => self.notes[inst].name.map(|name| self.names[name]),
            ValueKind::Argument(position) => match self.header.parameter_names[position] {
                Some(Identifier::Name(name)) => Some(Name { stem: self.module.bytes(name), suffix: None }),
                _ => self.names_arguments.then_some(Name { stem: b"arg", suffix: Some("") }),
            },
            ValueKind::Constant => None,
        }
    }

    pub fn block_name(&self, block: Block) -> Option<Name<'m>> {
        self.blocks[block].name.map(|name| self.names[name])
    }

    /// Names `inst` after `model`, such as `x.lcssa` after `x`. If the model has no name, it gets none.
    pub fn name_after(&mut self, inst: Inst, model: impl Into<Value>, suffix: &'static str) {
        self.notes[inst].name = self.derive_name(self.value_name(model), suffix);
    }

    /// Gives `inst` the name of `donor`, which loses it.
    pub fn take_name(&mut self, inst: Inst, donor: Inst) {
        self.notes[inst].name = self.notes[donor].name.take();
    }

    pub fn name_block_after(&mut self, block: Block, model: Block, suffix: &'static str) {
        self.blocks[block].name = self.derive_name(self.block_name(model), suffix);
    }

    /// Gives each argument, block and result that has no name one: `arg`, `bb` or `i`.
    pub fn name_the_unnamed(&mut self) {
        let name = |func: &mut Self, stem| func.names.push(Name { stem, suffix: Some("") });
        for block in self.blocks().collect::<Vec<_>>() {
            if self.blocks[block].name.is_none() {
                self.blocks[block].name = Some(name(self, b"bb"));
            }
            for inst in self.inst_list(block) {
                if self.notes[inst].name.is_none() && self.ty(inst) != crate::Type::VOID {
                    self.notes[inst].name = Some(name(self, b"i"));
                }
            }
        }
        self.names_arguments = true;
        self.version += 1;
    }

    pub(super) fn derive_name(&mut self, model: Option<Name<'m>>, suffix: &'static str) -> Option<NameId> {
        let model = model?;
        let suffix = if suffix.is_empty() { model.suffix.unwrap_or("") } else { suffix };
        Some(self.names.push(Name { stem: model.stem, suffix: Some(suffix) }))
    }
}
