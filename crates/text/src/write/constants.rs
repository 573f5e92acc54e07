//! Constants.

use backedge_ir::{Constant, ConstantExpression, InRange, Op, Type, TypeData, Value};
use num_bigint::BigInt;

use super::Hole;
use super::printer::Printer;
use crate::floats;
use crate::read::keyword_uses;

impl Printer<'_> {
    pub fn typed_constant(&mut self, value: Value) -> &mut Self {
        self.ty(self.module.constant_type(value)).put(" ").constant(value)
    }

    pub fn constant(&mut self, value: Value) -> &mut Self {
        match value.small_number() {
            Some(number) => self.number(number),
            None => self.other_constant(value),
        }
    }

    fn other_constant(&mut self, value: Value) -> &mut Self {
        let (module, ty) = (self.module, self.module.constant_type(value));
        match module.constant(value).expect("a constant") {
            Constant::Int(int) if ty == Type::I1 => self.put(if int.is_zero() { "false" } else { "true" }),
            Constant::Int(int) => match int.to_i64() {
                Some(small) => self.number(small),
                None => self.number(int.signed()),
            },
            Constant::WideInt(bits) => {
                let width = module.int_width(ty).expect("an integer type");
                let sign = BigInt::from(u8::from(bits.bit(u64::from(width) - 1))) << width;
                self.put((BigInt::from(bits.clone()) - sign).to_string())
            }
            Constant::Float(bits) => self.put(floats::format(*bits, module.float_kind(ty).expect("a float type"))),
            Constant::Zero if ty == Type::TOKEN => self.put("none"),
            Constant::Zero => self.put(if module.is_pointer(ty) { "null" } else { "zeroinitializer" }),
            Constant::Undef => self.put("undef"),
            Constant::Poison => self.put("poison"),
            Constant::Global(id) => self.global_name(*id),
            Constant::Aggregate(members) => match *module.structure(ty) {
                TypeData::Struct { packed, .. } => self.braces(packed, members, Self::typed_constant),
                TypeData::Vector { .. } => self.put("<").list(members.iter().copied(), Self::typed_constant).put(">"),
                _ => self.put("[").list(members.iter().copied(), Self::typed_constant).put("]"),
            },
            Constant::Bytes(bytes) => self.put("c").quoted(*bytes),
            Constant::Splat(element) => self.splat(ty, *element),
            Constant::Expression(expression) => self.expression(expression, ty),
            &Constant::BlockAddress { function, label } => {
                self.put("blockaddress(").global_name(function).put(", ");
                match self.group_numbers {
                    Some(_) => self.hole(Hole::Label(function, label)).put(")"),
                    None => self.identifier("%", label).put(")"),
                }
            }
            Constant::DsoLocalEquivalent(id) => self.put("dso_local_equivalent ").global_name(*id),
            Constant::NoCfi(id) => self.put("no_cfi ").global_name(*id),
            Constant::PointerAuthentication(operands) => {
                self.put("ptrauth (").list(operands.iter().copied(), Self::typed_constant).put(")")
            }
            Constant::InlineAssembly(assembly) => {
                assembly.options.iter().fold(self.put("asm "), |printer, &option| printer.word(option).put(" "));
                self.quoted(assembly.code).put(", ").quoted(assembly.constraints)
            }
            Constant::Metadata(operand) => self.metadata_operand(*operand, None),
        }
    }

    /// LLVM 16 and 17 cannot read `splat`, so it is written only if the input has it.
    fn splat(&mut self, ty: Type, element: Value) -> &mut Self {
        let module = self.module;
        match module.vector_shape(ty) {
            _ if *module.writes_splats.get_or_init(|| keyword_uses(module.source(), "splat").next().is_some()) => {
                self.put("splat (").typed_constant(element).put(")")
            }
            Some((length, false)) => self.put("<").list((0..length).map(|_| element), Self::typed_constant).put(">"),
            _ => {
                self.put("shufflevector (")
                    .ty(ty)
                    .put(" insertelement (")
                    .ty(ty)
                    .put(" poison, ")
                    .typed_constant(element);
                self.put(", i64 0), ")
                    .ty(ty)
                    .put(" poison, ")
                    .ty(module.shaped_like(ty, Type::I32))
                    .put(" zeroinitializer)")
            }
        }
    }

    fn expression(&mut self, expression: &ConstantExpression, ty: Type) -> &mut Self {
        let ConstantExpression { op, flags, ref operands, in_range } = *expression;
        self.put(op.name()).flags(flags).predicate(op);
        if let Some(InRange::Bytes(start, end)) = in_range {
            self.put(" inrange(").number(start).put(", ").number(end).put(")");
        }
        self.put(" (");
        if let Op::Gep(source) = op {
            self.ty(source).put(", ");
        }
        self.list(operands.iter().enumerate(), |printer, (position, &operand)| {
            printer.put_if(in_range == Some(InRange::Operand(position)), "inrange ").typed_constant(operand)
        });
        if let Op::Cast(_) = op {
            self.put(" to ").ty(ty);
        }
        self.put(")")
    }

    /// The predicate of a comparison, after a space.
    #[inline]
    pub fn predicate(&mut self, op: Op) -> &mut Self {
        match op {
            Op::ICmp(predicate) => self.put(" ").put(predicate.name()),
            Op::FCmp(predicate) => self.put(" ").put(predicate.name()),
            _ => self,
        }
    }
}
