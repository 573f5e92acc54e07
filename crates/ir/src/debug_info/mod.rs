//! Reading source locations, and building the locations and DWARF expressions that edits need.

use std::path::Path;

use smallvec::{SmallVec, smallvec};

use crate::{BinaryOp, CastOp, Function, Inst, Md, MdKind, MdNode, MdOperand, Module, Op, RecordKind, Value};

/// The longest expression that salvaging builds.
const MAX_EXPRESSION_OPERANDS: usize = 64;
/// How far to look along a chain of scopes or types.
const MAX_CHAIN: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    pub file: String,
    pub line: u64,
    pub column: u64,
}

impl std::fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A part of a variable, in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    pub offset: u64,
    pub size: u64,
}

impl Module {
    /// The place that a `DILocation` or a `DISubprogram` names.
    pub fn source_location(&self, node: Md) -> Option<SourceLocation> {
        let number = |field| self.md_number(node, field).unwrap_or(0);
        Some(SourceLocation {
            file: self.file_field(node, "filename")?,
            line: number("line"),
            column: number("column"),
        })
    }

    /// Like [`source_location`](Self::source_location), with the part of the path that clang has taken off because the
    /// working directory shares it.
    pub fn whole_source_location(&self, node: Md) -> Option<SourceLocation> {
        let location = self.source_location(node)?;
        let path = Path::new(&self.source_directory(node).unwrap_or_default()).join(location.file);
        Some(SourceLocation { file: path.display().to_string(), ..location })
    }

    /// What the file of a [`source_location`](Self::source_location) is relative to.
    pub fn source_directory(&self, node: Md) -> Option<String> {
        self.file_field(node, "directory")
    }

    fn file_field(&self, node: Md, field: &str) -> Option<String> {
        let scopes = std::iter::successors(Some(node), |&scope| self.md_field(scope, "scope")?.node());
        let file = scopes.take(MAX_CHAIN).find_map(|scope| self.md_field(scope, "file")?.node())?;
        let MdOperand::Text(text) = self.md_field(file, field)? else { return None };
        Some(self.text(text).into_owned())
    }

    fn md_number(&self, node: Md, field: &str) -> Option<u64> {
        match self.md_field(node, field)? {
            MdOperand::Number(number) => Some(number),
            _ => None,
        }
    }

    /// A location in the same scope that belongs to no line.
    pub fn without_line(&self, location: Md) -> Md {
        self.moved_to(location, 0, None)
    }

    /// A location in this scope that belongs to no line.
    pub(crate) fn no_line_in(&self, scope: Md) -> Md {
        let field_names = ["line", "scope"].map(|name| self.symbol(name.as_bytes())).into();
        let operands = vec![MdOperand::Number(0), MdOperand::Node(scope)];
        self.add_node(MdNode { distinct: false, kind: Some(self.symbol(b"DILocation")), operands, field_names })
    }

    /// The contents of a node, with one field set.
    pub(crate) fn with_field(&self, node: Md, field: &str, operand: MdOperand) -> MdNode {
        let (mut node, field) = (self.node(node).clone(), self.symbol(field.as_bytes()));
        match node.field_names.iter().position(|&name| name == field) {
            Some(position) => node.operands[position] = operand,
            None => {
                node.field_names.push(field);
                node.operands.push(operand);
            }
        }
        node
    }

    /// The same location in another column.
    pub fn at_column(&self, location: Md, column: u64) -> Md {
        self.moved_to(location, self.md_number(location, "line").unwrap_or(0), Some(column))
    }

    fn moved_to(&self, location: Md, line: u64, column: Option<u64>) -> Md {
        if !self.md_is(location, "DILocation") {
            return location;
        }
        let mut node = MdNode { kind: self.node(location).kind, ..MdNode::default() };
        let kept = ["scope", "inlinedAt"].map(|field| (field, self.md_field(location, field)));
        let position = [("line", Some(MdOperand::Number(line))), ("column", column.map(MdOperand::Number))];
        for (field, operand) in position.into_iter().chain(kept) {
            if let Some(operand) = operand {
                node.field_names.push(self.symbol(field.as_bytes()));
                node.operands.push(operand);
            }
        }
        self.add_node(node)
    }

    /// The location of one instruction that stands for two.
    pub fn merge_locations(&self, a: Option<Md>, b: Option<Md>) -> Option<Md> {
        if a == b { a } else { a.or(b).map(|location| self.without_line(location)) }
    }

    /// The size in bits of a `DILocalVariable`, if its type gives one.
    pub fn variable_bits(&self, variable: Md) -> Option<u64> {
        let types = std::iter::successors(self.md_field(variable, "type")?.node(), |&ty| {
            let is_derived = self.md_is(ty, "DIDerivedType");
            self.md_field(ty, "baseType").filter(|_| is_derived)?.node()
        });
        types.take(MAX_CHAIN).find_map(|ty| self.md_number(ty, "size").filter(|&bits| bits > 0))
    }

    pub fn dwarf_op(&self, name: &str) -> MdOperand {
        MdOperand::Word(self.symbol(name.as_bytes()))
    }

    /// The operations of a `DIExpression`, and the fragment that it ends with.
    pub fn expression_parts(&self, expression: Md) -> (&[MdOperand], Option<Fragment>) {
        match *self.md_operands(expression) {
            [ref operations @ .., MdOperand::Word(word), MdOperand::Number(offset), MdOperand::Number(size)]
                if self.bytes(word) == b"DW_OP_LLVM_fragment" =>
            {
                (operations, Some(Fragment { offset, size }))
            }
            ref operations => (operations, None),
        }
    }

    pub fn expression(&self, operations: &[MdOperand], fragment: Option<Fragment>) -> Md {
        let mut operands = operations.to_vec();
        if let Some(Fragment { offset, size }) = fragment {
            operands.extend([self.dwarf_op("DW_OP_LLVM_fragment"), MdOperand::Number(offset), MdOperand::Number(size)]);
        }
        self.add_node(MdNode { kind: Some(self.symbol(b"DIExpression")), operands, ..MdNode::default() })
    }
}

impl Function<'_> {
    /// Where an instruction came from, or failing that, where its function did.
    pub fn source_location(&self, inst: Inst) -> Option<SourceLocation> {
        self.module.source_location(self.source_node(inst)?)
    }

    /// The node of that place.
    pub fn source_node(&self, inst: Inst) -> Option<Md> {
        let own = self.location(inst).filter(|&it| self.module.source_location(it).is_some_and(|it| it.line > 0));
        own.or_else(|| self.module.attached(self.own_attachments, MdKind::Dbg))
    }

    /// An operand of the removed `inst`, and an expression that does what `inst` and then `expression` did.
    pub(crate) fn salvage(&self, inst: Inst, expression: Md, kind: RecordKind) -> Option<(Value, Md)> {
        let module = self.module;
        let mut operations = self.as_dwarf(inst)?;
        let operand = self.resolve(self.operand(inst, 0));
        let (old, fragment) = module.expression_parts(expression);
        let stack_value = module.dwarf_op("DW_OP_stack_value");
        let is_special = |name| old.contains(&module.dwarf_op(name));
        let has_raw_opcodes = matches!(old.first(), Some(MdOperand::Number(_)));
        if has_raw_opcodes || is_special("DW_OP_LLVM_arg") || is_special("DW_OP_LLVM_entry_value") || operand == inst {
            return None;
        }
        // A value that is dereferenced at the end describes memory, and stays so.
        let describes_memory = kind == RecordKind::Declare || old.last() == Some(&module.dwarf_op("DW_OP_deref"));
        let needs_stack_value = !operations.is_empty() && !describes_memory && old.last() != Some(&stack_value);
        operations.extend(old.iter().copied().chain(needs_stack_value.then_some(stack_value)));
        (operations.len() <= MAX_EXPRESSION_OPERANDS).then(|| (operand, module.expression(&operations, fragment)))
    }

    /// The operations that turn the first operand of `inst` into its result.
    fn as_dwarf(&self, inst: Inst) -> Option<SmallVec<[MdOperand; 8]>> {
        let module = self.module;
        let word = |name| module.dwarf_op(name);
        let with_constant =
            |name, constant: i64| smallvec![word("DW_OP_constu"), MdOperand::Number(constant as u64), word(name)];
        let offset = |offset: i64| match offset {
            0 => SmallVec::new(),
            1.. => smallvec![word("DW_OP_plus_uconst"), MdOperand::Number(offset as u64)],
            _ => with_constant("DW_OP_minus", offset.wrapping_neg()),
        };
        let bits = |value: Value| module.size_in_bits(self.ty(value)).filter(|_| !module.is_vector(self.ty(value)));
        match self.op(inst) {
            Op::Gep(_) => self.gep_offset(inst).filter(|gep| gep.scaled.is_empty()).map(|gep| offset(gep.constant)),
            Op::Cast(CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr) => {
                (bits(inst.into())? == bits(self.operand(inst, 0))?).then(SmallVec::new)
            }
            Op::Cast(cast @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
                let encoding = word(if cast == CastOp::SExt { "DW_ATE_signed" } else { "DW_ATE_unsigned" });
                let convert = |bits| [word("DW_OP_LLVM_convert"), MdOperand::Number(bits), encoding];
                Some(convert(bits(self.operand(inst, 0))?).into_iter().chain(convert(bits(inst.into())?)).collect())
            }
            Op::Binary(op) => {
                let constant =
                    module.int(self.resolve(self.operand(inst, 1))).filter(|int| int.width() <= 64)?.to_i64()?;
                Some(match op {
                    BinaryOp::Add => offset(constant),
                    BinaryOp::Sub => offset(constant.wrapping_neg()),
                    BinaryOp::Mul => with_constant("DW_OP_mul", constant),
                    BinaryOp::And => with_constant("DW_OP_and", constant),
                    BinaryOp::Or => with_constant("DW_OP_or", constant),
                    BinaryOp::Xor => with_constant("DW_OP_xor", constant),
                    BinaryOp::Shl => with_constant("DW_OP_shl", constant),
                    BinaryOp::LShr => with_constant("DW_OP_shr", constant),
                    _ => return None,
                })
            }
            _ => None,
        }
    }
}
