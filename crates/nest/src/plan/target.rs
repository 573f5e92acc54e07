//! What the cost model knows of a processor.

use backedge_ir::Function;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Zero if vector code is not wanted.
    pub vector_bits: u32,
    pub registers: u32,
    pub has_fma: bool,
    /// Whether a scalar is loaded into all lanes at the cost of a load.
    pub has_broadcast_load: bool,
    pub l1_bytes: u64,
    pub l2_bytes: u64,
}

/// What LLVM says of a target.
#[derive(Clone, Copy)]
pub struct Processor {
    pub vector_bits: u32,
    pub registers: u32,
    /// Of the first two levels.
    pub cache_bytes: [Option<u32>; 2],
}

/// The starts of the names of processors, each with a feature that tells the most of its vector unit.
const PROCESSORS: [(&str, &[&str]); 3] = [
    (
        "avx512f",
        &[
            "x86-64-v4",
            "znver4",
            "znver5",
            "skylake-avx512",
            "cascadelake",
            "cooperlake",
            "icelake",
            "tigerlake",
            "rocketlake",
            "sapphirerapids",
            "emeraldrapids",
            "graniterapids",
        ],
    ),
    (
        "avx2",
        &[
            "x86-64-v3",
            "znver",
            "haswell",
            "broadwell",
            "skylake",
            "alderlake",
            "raptorlake",
            "meteorlake",
            "arrowlake",
            "lunarlake",
            "sierraforest",
        ],
    ),
    ("avx", &["sandybridge", "ivybridge", "btver2", "bdver"]),
];

impl Target {
    /// What any processor with vectors has.
    pub const PLAIN: Self = Self {
        vector_bits: 128,
        registers: 16,
        has_fma: false,
        has_broadcast_load: false,
        l1_bytes: 32 << 10,
        l2_bytes: 512 << 10,
    };

    pub fn of(func: &Function, processor: Option<Processor>) -> Option<Self> {
        let stated = Self::from_attributes(func)?;
        let Some(Processor { vector_bits, registers, cache_bytes: [l1, l2] }) = processor else { return Some(stated) };
        Some(Self {
            vector_bits: if stated.vector_bits == 0 { 0 } else { vector_bits },
            registers: registers.max(Self::PLAIN.registers),
            l1_bytes: l1.map_or(stated.l1_bytes, u64::from),
            l2_bytes: l2.map_or(stated.l2_bytes, u64::from),
            ..stated
        })
    }

    /// From the module's triple and the function's attributes. `None` unless it is x86-64 or AArch64.
    fn from_attributes(func: &Function) -> Option<Self> {
        let attribute = |key| {
            String::from_utf8_lossy(func.module.string_attr(func.header().attributes.function, key).unwrap_or_default())
        };
        let (processor, features) = (attribute("target-cpu"), attribute("target-features"));
        let stated =
            |name: &str| features.split(',').rfind(|it| it.get(1..) == Some(name)).map(|it| it.starts_with('+'));
        let (target, has_vectors) = match func.module.architecture()? {
            b"x86_64" | b"x86_64h" | b"amd64" => {
                let by_name = PROCESSORS.iter().position(|it| it.1.iter().any(|name| processor.starts_with(name)));
                let has = |rank: usize| stated(PROCESSORS[rank].0).unwrap_or(by_name.is_some_and(|it| it <= rank));
                // Intel's processors slow down under the widest vectors, so LLVM uses them only if it is told to.
                let usual_bits = if has(0) && processor.starts_with("znver") { 512 } else { 256 };
                let wanted_bits = attribute("prefer-vector-width").parse().unwrap_or(usual_bits);
                let widest = [512, 256, 256].into_iter().zip(0..).find(|it| has(it.1)).map_or(128, |it| it.0);
                let (registers, has_fma) = (if has(0) { 32 } else { 16 }, stated("fma").unwrap_or(has(1)));
                let target = Self {
                    vector_bits: wanted_bits.clamp(128, widest),
                    registers,
                    has_fma,
                    has_broadcast_load: widest > 128,
                    ..Self::PLAIN
                };
                (target, stated("sse2") != Some(false) && stated("sse") != Some(false))
            }
            b"aarch64" | b"arm64" | b"arm64e" => (
                Self { registers: 32, has_fma: true, has_broadcast_load: true, ..Self::PLAIN },
                stated("neon") != Some(false) && stated("fp-armv8") != Some(false),
            ),
            _ => return None,
        };
        let is_forbidden = attribute("use-soft-float") == "true" || func.has_attr(backedge_ir::Attr::NoImplicitFloat);
        Some(Self { vector_bits: if has_vectors && !is_forbidden { target.vector_bits } else { 0 }, ..target })
    }
}
