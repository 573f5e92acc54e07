//! The `target datalayout` string.

use std::collections::BTreeMap;

use crate::Align;

#[derive(Clone, Copy, Debug)]
struct PointerRule {
    bits: u32,
    align: Align,
    index_bits: u32,
    integral: bool,
}

#[derive(Clone, Debug)]
pub struct DataLayout {
    pub big_endian: bool,
    pub program_address_space: u32,
    pub alloca_address_space: u32,
    pub globals_address_space: u32,
    /// False where only a triple was given that we have no layout for: sizes and offsets are then not to be trusted.
    pub is_known: bool,
    ints: BTreeMap<u32, Align>,
    floats: BTreeMap<u32, Align>,
    vectors: BTreeMap<u64, Align>,
    /// For address space zero, and any other that has no rule.
    plain_pointer: PointerRule,
    pointers: BTreeMap<u32, PointerRule>,
    aggregate: Align,
    native_widths: Vec<u32>,
    non_integral: Vec<u32>,
}

impl Default for DataLayout {
    fn default() -> Self {
        let bytes = Align::covering;
        Self {
            big_endian: false,
            program_address_space: 0,
            alloca_address_space: 0,
            globals_address_space: 0,
            is_known: true,
            ints: [(8, bytes(1)), (16, bytes(2)), (32, bytes(4)), (64, bytes(4))].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            plain_pointer: PointerRule { bits: 64, align: bytes(8), index_bits: 64, integral: true },
            pointers: BTreeMap::new(),
            aggregate: Align::ONE,
            native_widths: Vec::new(),
            non_integral: Vec::new(),
        }
    }
}

impl DataLayout {
    /// Parses a layout string. The error is the part that is wrong.
    pub fn parse(text: &str) -> Result<Self, &str> {
        let mut layout = Self::default();
        for part in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    /// The layout that `opt` infers for a module that names a triple and no layout.
    pub fn for_triple(triple: &str) -> Self {
        let architecture = triple.split('-').next().unwrap_or_default();
        let narrow_pointers = triple.ends_with("x32") || triple.ends_with("ilp32");
        let elf = ["linux", "bsd", "elf"].iter().any(|system| triple.contains(system));
        let text = match architecture {
            _ if narrow_pointers => None,
            "" | "unknown" => Some(""),
            "x86_64" | "amd64" => Some("p270:32:32-p271:32:32-i64:64-i128:128-f80:128-n8:16:32:64"),
            "i386" | "i486" | "i586" | "i686" if elf => Some("p:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32"),
            "aarch64" | "arm64" => Some("p270:32:32-p271:32:32-i64:64-i128:128-n32:64"),
            "riscv64" | "loongarch64" => Some("i64:64-i128:128-n32:64"),
            "riscv32" => Some("p:32:32-i64:64-n32"),
            _ => None,
        };
        text.and_then(|text| Self::parse(text).ok()).unwrap_or(Self { is_known: false, ..Self::default() })
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (kind, rest) = part.split_at(part.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(part.len()));
        if matches!(kind, "m" | "Fi" | "Fn" | "S" | "s") {
            return Some(());
        }
        let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse().ok().filter(|&n| n < 1 << 24) };
        let numbers: Vec<u32> = rest.split(':').map(number).collect::<Option<_>>()?;
        let align = || Align::from_bytes(u64::from(*numbers.get(1)?).div_ceil(8).max(1));
        match kind {
            "e" | "E" => self.big_endian = kind == "E",
            "P" => self.program_address_space = numbers[0],
            "A" => self.alloca_address_space = numbers[0],
            "G" => self.globals_address_space = numbers[0],
            // Offsets are counted in `i8`, so LLVM refuses to pad it.
            "i" if numbers[0] == 8 && align()?.bytes() > 1 => return None,
            "i" => drop(self.ints.insert(numbers[0], align()?)),
            "f" => drop(self.floats.insert(numbers[0], align()?)),
            "v" => drop(self.vectors.insert(numbers[0].into(), align()?)),
            "a" => self.aggregate = align()?,
            "n" => self.native_widths = numbers,
            "ni" => self.non_integral.extend(&numbers[1..]),
            "p" | "pu" | "pe" | "pue" | "peu" => {
                let bits = *numbers.get(1).filter(|&&bits| bits > 0)?;
                let index_bits = numbers.get(4).copied().unwrap_or(bits);
                let align = Align::from_bytes(u64::from(*numbers.get(2)?) / 8)?;
                (1..=bits).contains(&index_bits).then_some(())?;
                let rule = PointerRule { bits, align, index_bits, integral: kind == "p" };
                match numbers[0] {
                    0 => self.plain_pointer = rule,
                    space => drop(self.pointers.insert(space, rule)),
                }
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn pointer(&self, space: u32) -> PointerRule {
        if space == 0 { self.plain_pointer } else { *self.pointers.get(&space).unwrap_or(&self.plain_pointer) }
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).bits
    }

    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    /// Whether a pointer of this space is fully described by its bits, so that it may be rebuilt from an integer.
    pub fn is_integral(&self, space: u32) -> bool {
        self.pointer(space).integral && !self.non_integral.contains(&space)
    }

    pub fn has_non_integral_pointers(&self) -> bool {
        !self.non_integral.is_empty() || self.pointers.values().chain([&self.plain_pointer]).any(|rule| !rule.integral)
    }

    /// Whether the target has registers of this width.
    pub fn is_native_width(&self, width: u32) -> bool {
        self.native_widths.contains(&width)
    }

    pub(crate) fn pointer_align(&self, space: u32) -> Align {
        self.pointer(space).align
    }

    pub(crate) fn int_align(&self, width: u32) -> Align {
        let next_wider = self.ints.range(width..).next().or(self.ints.last_key_value());
        next_wider.map_or(Align::ONE, |(_, &align)| align)
    }

    pub(crate) fn float_align(&self, bits: u32) -> Align {
        self.floats.get(&bits).copied().unwrap_or(Align::covering(u64::from(bits) / 8))
    }

    pub(crate) fn vector_align(&self, bits: u64) -> Align {
        self.vectors.get(&bits).copied().unwrap_or(Align::covering(bits.div_ceil(8)))
    }

    pub(crate) fn aggregate_align(&self) -> Align {
        self.aggregate
    }
}
