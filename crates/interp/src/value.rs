//! What a register holds. A vector or an aggregate is a run of scalars.

use backedge_ir::Int;

bitflags::bitflags! {
    /// Empty for an ordinary value. `CHOSEN` and `MAYBE_POISON` arise only in a run that tracks nondeterminism.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct State: u8 {
        const POISON = 1;
        /// The nondeterministic bits are undef.
        const UNDEF = 2;
        /// The nondeterministic bits are well defined, but another run may give others: they come from a `freeze`, an
        /// address, the payload of a NaN or inexact arithmetic.
        const CHOSEN = 4;
        /// Another run may give anything at all, poison included.
        const MAYBE_POISON = 8;
    }
}

/// What a pointer may reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    pub slot: u32,
    /// Tells the allocation from later ones in its slot.
    pub generation: u32,
    /// The innermost guarded argument that the pointer is based on, or zero.
    pub guard: u32,
}

impl Provenance {
    pub const NONE: Self = Self { slot: 0, generation: 0, guard: 0 };
    /// Made from an integer: it reaches whatever lies at its address.
    pub const WILD: Self = Self { slot: 1, generation: 0, guard: Self::ANY_GUARD };
    /// May be based on any argument.
    pub const ANY_GUARD: u32 = u32::MAX;

    #[inline]
    pub fn is_known(self) -> bool {
        self.slot > Self::WILD.slot
    }

    pub fn same_object(self, other: Self) -> bool {
        self.is_known() && (self.slot, self.generation) == (other.slot, other.generation)
    }

    /// That of a pointer of which only the address is known.
    pub fn of_address(address: u128) -> Self {
        if address == 0 { Self::NONE } else { Self::WILD }
    }
}

/// An index into the places where poison was born. Zero is the constant `poison`.
pub type Birth = u16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scalar {
    /// With one choice made for the nondeterministic bits.
    pub bits: u128,
    /// The bits that another run may give otherwise.
    pub nondeterministic: u128,
    /// An integer has one too while it is the address of an object plus a fixed offset.
    pub provenance: Provenance,
    pub state: State,
    pub birth: Birth,
}

impl Scalar {
    #[inline]
    pub const fn new(bits: u128) -> Self {
        Self { bits, nondeterministic: 0, provenance: Provenance::NONE, state: State::empty(), birth: 0 }
    }

    #[inline]
    pub fn pointer(address: u64, provenance: Provenance) -> Self {
        Self { provenance, ..Self::new(address.into()) }
    }

    pub fn poison(birth: Birth) -> Self {
        Self { state: State::POISON, birth, ..Self::new(0) }
    }

    #[inline]
    pub fn is_plain(&self) -> bool {
        self.state.is_empty()
    }

    #[inline]
    pub fn is_poison(&self) -> bool {
        self.state.contains(State::POISON)
    }

    pub fn is_undef(&self) -> bool {
        self.state.contains(State::UNDEF)
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.bits as u64
    }

    #[inline]
    pub fn int(&self, width: u32) -> Int {
        Int::new(width, self.bits)
    }

    /// The same pointer, moved with no check.
    pub fn plus(self, offset: u64) -> Self {
        Self { bits: self.address().wrapping_add(offset).into(), ..self }
    }

    /// A value made of parts in these states, with exactly these nondeterministic bits.
    pub fn mixed(bits: u128, nondeterministic: u128, mut state: State) -> Self {
        let kinds = State::UNDEF | State::CHOSEN;
        if nondeterministic == 0 {
            state -= kinds;
        } else if state.contains(kinds) {
            state = (state - State::CHOSEN) | State::MAYBE_POISON;
        }
        Self { nondeterministic, state, ..Self::new(bits) }
    }
}

impl From<Int> for Scalar {
    #[inline]
    fn from(int: Int) -> Self {
        Self::new(int.unsigned())
    }
}

impl From<bool> for Scalar {
    #[inline]
    fn from(truth: bool) -> Self {
        Self::new(truth.into())
    }
}

/// The low `width` bits.
#[inline]
pub fn mask(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - width)
}
