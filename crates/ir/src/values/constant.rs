//! Constants. Each has one canonical form, so equal constants are the same [`Value`].

use num_bigint::{BigInt, BigUint};

use crate::support::intern::hash_of_numbers;
use crate::{EntityRef, Flags, GlobalId, Identifier, Int, MdOperand, Module, Op, Symbol, Type, TypeData, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(Int),
    /// The bits of an integer wider than [`Int::MAX_WIDTH`].
    WideInt(BigUint),
    /// The bits of a float in its own format.
    Float(u128),
    /// The null pointer, the `none` token, or `zeroinitializer` of any type that is not a number.
    Zero,
    Undef,
    Poison,
    Global(GlobalId),
    /// A struct, array or vector whose members are not all zero, undef or poison; for a vector, not all equal.
    Aggregate(Box<[Value]>),
    /// An array of `i8` that was written as a string.
    Bytes(Symbol),
    Splat(Value),
    Expression(Box<ConstantExpression>),
    BlockAddress {
        function: GlobalId,
        label: Identifier,
    },
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    PointerAuthentication(Box<[Value]>),
    InlineAssembly(Box<InlineAssembly>),
    /// Metadata passed to an intrinsic.
    Metadata(MdOperand),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstantExpression {
    pub op: Op,
    pub flags: Flags,
    pub operands: Box<[Value]>,
    pub in_range: Option<InRange>,
}

/// The `inrange` note of a constant `getelementptr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InRange {
    /// Up to LLVM 18 it marks one operand.
    Operand(usize),
    Bytes(i64, i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAssembly {
    /// `sideeffect`, `alignstack`, `inteldialect` and `unwind`, as written.
    pub options: Box<[Symbol]>,
    pub code: Symbol,
    pub constraints: Symbol,
}

/// The first constants are `false`, `true`, and then the numbers below [`SMALL_LIMIT`] of each of these types. Most
/// constants in code are among them, and their ids alone tell what they are.
const SMALL_TYPES: [(Type, u32); 4] = [(Type::I8, 8), (Type::I16, 16), (Type::I32, 32), (Type::I64, 64)];
const SMALL_LIMIT: usize = 128;

impl Value {
    /// The type and width of a small constant, and its number.
    #[inline]
    fn as_small(self) -> Option<(Type, u32, usize)> {
        let index = self.plain_constant_index_or_more().wrapping_sub(2);
        SMALL_TYPES.get(index / SMALL_LIMIT).map(|&(ty, width)| (ty, width, index % SMALL_LIMIT))
    }

    /// The number, if this is an integer constant that is small enough to be known without looking it up.
    #[inline]
    pub fn small_number(self) -> Option<u64> {
        self.as_small().map(|(_, _, number)| number as u64)
    }

    #[inline]
    fn small(ty: Type, number: u128) -> Option<Self> {
        match ty.index().wrapping_sub(Type::I8.index()) {
            row @ ..4 if number < SMALL_LIMIT as u128 => {
                Some(Self::constant_at(2 + row * SMALL_LIMIT + number as usize))
            }
            _ => (ty == Type::I1).then(|| Self::from(number & 1 == 1)),
        }
    }
}

impl Module {
    pub(crate) fn add_small_ints(&self) {
        let rows = SMALL_TYPES.into_iter().map(|(ty, width)| (ty, width, SMALL_LIMIT as u128));
        for (ty, width, count) in [(Type::I1, 1, 2)].into_iter().chain(rows) {
            for number in 0..count {
                let index = self.constants.push_distinct((ty, Constant::Int(Int::new(width, number))));
                debug_assert_eq!(Value::small(ty, number), Some(Value::constant_at(index)));
            }
        }
    }

    /// Adds a constant that is already in canonical form. Prefer the `const_*` functions, which see to that.
    #[inline]
    pub fn intern_constant(&self, ty: Type, constant: &Constant) -> Value {
        if let Constant::Int(int) = constant
            && let Some(small) = Value::small(ty, int.unsigned())
        {
            return small;
        }
        if let (Type::PTR, &Constant::Global(id)) = (ty, constant) {
            let add = || Value::constant_at(self.constants.push_distinct((ty, Constant::Global(id))));
            return *self.globals.get(id.index()).address.get_or_init(add);
        }
        let matches = |entry: &(Type, Constant)| entry.0 == ty && entry.1 == *constant;
        let index = self.constants.intern_with(hash_of_numbers((ty, constant)), matches, || (ty, constant.clone()));
        Value::of_constant(constant, index)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        value.constant_index().map(|index| &self.constants.get(index).1)
    }

    /// The type of a constant. Panics on any other value.
    #[inline]
    pub fn constant_type(&self, constant: Value) -> Type {
        constant
            .as_small()
            .map_or_else(|| self.constants.get(constant.constant_index().expect("a constant")).0, |it| it.0)
    }

    /// The value of a scalar integer constant of at most 128 bits.
    #[inline]
    pub fn int(&self, value: Value) -> Option<Int> {
        if let Some((_, width, number)) = value.as_small() {
            return Some(Int::new(width, number as u128));
        }
        match self.constant(value) {
            Some(&Constant::Int(int)) => Some(int),
            _ => None,
        }
    }

    /// Like [`int`](Self::int), but also for a vector whose lanes are all the same.
    #[inline]
    pub fn splat_int(&self, value: Value) -> Option<Int> {
        value.is_constant().then(|| self.int(value).or_else(|| self.int(self.splat_element(value)?)))?
    }

    /// The one element that fills a constant vector. A constant that is not a vector is its own element.
    pub fn splat_element(&self, value: Value) -> Option<Value> {
        match self.constant(value)? {
            Constant::Int(_) => Some(value),
            _ if !self.is_vector(self.constant_type(value)) => Some(value),
            Constant::Splat(_) | Constant::Zero | Constant::Undef | Constant::Poison => self.const_member(value, 0),
            _ => None,
        }
    }

    /// Whether every bit of the value is known to be zero because it is that constant.
    #[inline]
    pub fn is_zero(&self, value: Value) -> bool {
        value.is_constant()
            && value.small_number().map_or_else(|| value.is_null() || self.is_other_zero(value), |it| it == 0)
    }

    fn is_other_zero(&self, value: Value) -> bool {
        match self.constant(value) {
            Some(Constant::Int(int)) => int.is_zero(),
            Some(Constant::WideInt(bits)) => bits.bits() == 0,
            Some(Constant::Float(0)) => true,
            _ => false,
        }
    }

    #[inline]
    pub fn const_int(&self, int: Int) -> Value {
        self.intern_constant(self.int_type(int.width()), &Constant::Int(int))
    }

    /// `value`, wrapped to fit, as a constant of an integer type of any width or of a vector of them.
    #[inline]
    pub fn const_signed(&self, ty: Type, value: i128) -> Value {
        Value::small(ty, value as u128).unwrap_or_else(|| self.intern_signed(ty, value))
    }

    fn intern_signed(&self, ty: Type, value: i128) -> Value {
        match *self.type_data(ty) {
            TypeData::Vector { element, .. } => self.const_splat(ty, self.const_signed(element, value)),
            TypeData::Int(width @ ..=Int::MAX_WIDTH) => {
                self.intern_constant(ty, &Constant::Int(Int::from_signed(width, value)))
            }
            _ => self.const_big(ty, &value.into()),
        }
    }

    /// `value`, wrapped to fit, as a constant of a scalar integer type.
    pub fn const_big(&self, ty: Type, value: &BigInt) -> Value {
        let width = self.int_width(ty).expect("an integer type");
        let bits = match value.to_biguint() {
            Some(bits) if bits.bits() <= u64::from(width) => bits,
            _ => (value & ((BigInt::from(1) << width) - 1u8)).into_parts().1,
        };
        match u128::try_from(&bits) {
            Ok(small) if width <= Int::MAX_WIDTH => self.const_int(Int::new(width, small)),
            _ => self.intern_constant(ty, &Constant::WideInt(bits)),
        }
    }

    pub fn const_float(&self, ty: Type, bits: u128) -> Value {
        self.intern_constant(ty, &Constant::Float(bits))
    }

    pub fn const_zero(&self, ty: Type) -> Value {
        match self.type_data(ty) {
            TypeData::Int(_) => self.const_signed(ty, 0),
            TypeData::Float(_) => self.const_float(ty, 0),
            _ => self.intern_constant(ty, &Constant::Zero),
        }
    }

    pub fn undef(&self, ty: Type) -> Value {
        self.intern_constant(ty, &Constant::Undef)
    }

    pub fn poison(&self, ty: Type) -> Value {
        self.intern_constant(ty, &Constant::Poison)
    }

    /// A vector of type `ty` with `element` in every lane, or just `element` if `ty` is not a vector.
    pub fn const_splat(&self, ty: Type, element: Value) -> Value {
        if !self.is_vector(ty) {
            return element;
        }
        self.uniform(ty, &[element]).unwrap_or_else(|| self.intern_constant(ty, &Constant::Splat(element)))
    }

    pub fn const_aggregate(&self, ty: Type, members: &[Value]) -> Value {
        if self.is_vector(ty) && members.iter().all(|&member| member == members[0]) {
            return self.const_splat(ty, members[0]);
        }
        self.uniform(ty, members).unwrap_or_else(|| self.intern_constant(ty, &Constant::Aggregate(members.into())))
    }

    fn uniform(&self, ty: Type, members: &[Value]) -> Option<Value> {
        let all = |constant: Constant| members.iter().all(|&member| self.constant(member) == Some(&constant));
        if members.iter().all(|&member| self.is_zero(member)) {
            Some(self.const_zero(ty))
        } else if all(Constant::Poison) {
            Some(self.poison(ty))
        } else {
            all(Constant::Undef).then(|| self.undef(ty))
        }
    }

    /// Passes may build only `getelementptr` and pointer casts: newer LLVMs have dropped most other expressions.
    pub fn const_expression(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let expression = ConstantExpression { op, flags, operands: operands.into(), in_range: None };
        self.intern_constant(ty, &Constant::Expression(Box::new(expression)))
    }

    /// A member of a constant struct, array or vector.
    pub fn const_member(&self, aggregate: Value, index: u64) -> Option<Value> {
        let constant = self.constant(aggregate)?;
        let ty = self.member_type(self.constant_type(aggregate), index)?;
        match constant {
            Constant::Aggregate(members) => Some(members[index as usize]),
            Constant::Bytes(bytes) => Some(self.const_signed(ty, self.bytes(*bytes)[index as usize].into())),
            Constant::Splat(element) => Some(*element),
            Constant::Zero => Some(self.const_zero(ty)),
            Constant::Undef => Some(self.undef(ty)),
            Constant::Poison => Some(self.poison(ty)),
            _ => None,
        }
    }
}
