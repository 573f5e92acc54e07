//! Random C++ loop nests that ask to be jammed. They walk pointers and ranges, have narrow, unsigned and near-limit
//! induction variables, load their bounds, and mix element widths.
//!
//! All arrays lie in one arena, where some runs make them overlap. With `-fno-strict-aliasing` nothing is undefined.

use std::fmt::Write;

use fastrand::Rng;

const PRELUDE: &str = r#"
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef __SIZE_TYPE__ usize;
extern "C" int printf(const char *, ...);
template <class T> struct Span {
  T *first, *last;
  __attribute__((always_inline)) T *begin() const { return first; }
  __attribute__((always_inline)) T *end() const { return last; }
};
alignas(8) static u8 arena[8192];
struct Run { int n, m, stride, a, b, c, bound; };
static const Run runs[] = {
  {9, 5, 8, 0, 2048, 4096, 8000}, {8, 7, 7, 0, 2048, 4096, 8000}, {1, 3, 4, 0, 2048, 4096, 8000},
  {0, 3, 4, 0, 2048, 4096, 8000}, {7, 0, 2, 0, 2048, 4096, 8000}, {11, 1, 1, 4096, 0, 2048, 8000},
  {6, 4, 5, 64, 64, 64, 8000}, {7, 6, 6, 64, 72, 56, 8000}, {9, 6, 2, 0, 2048, 4096, 8000},
  {5, 3, 8, 0, 2048, 4096, 28}, {8, 4, 4, 0, 2048, 4096, 4100}, {10, 3, 3, 0, 8, 4096, 8},
};
template <class A, class B, class C>
static void check(int number, u64 (*nest)(A *, B *, C *, int, int, int, const int *, const Span<B> *)) {
  u64 hash = 0;
  for (const Run &run : runs) {
    for (usize i = 0; i < sizeof arena / 8; i++) ((u64 *)arena)[i] = (i + 1) * 0x9e3779b97f4a7c15;
    int *bound = (int *)(arena + run.bound);
    *bound = run.m;
    B *b = (B *)(arena + run.b);
    Span<B> span = {b, b + run.m};
    hash = hash * 31 + nest((A *)(arena + run.a), b, (C *)(arena + run.c), run.n, run.m, run.stride, bound, &span);
    for (usize i = 0; i < sizeof arena / 8; i++) hash = (hash ^ hash >> 29) * 31 + ((u64 *)arena)[i];
  }
  printf("%d %llx\n", number, hash);
}
"#;

/// A program with one nest for each seed, which prints a checksum for each.
pub fn program(seeds: &[u64]) -> String {
    let nests: String = seeds.iter().map(|&seed| nest(seed)).collect();
    let calls: String = seeds.iter().map(|seed| format!("  check({seed}, nest{seed});\n")).collect();
    format!("{PRELUDE}{nests}int main() {{\n{calls}}}\n")
}

struct Loop {
    head: String,
    /// The number of the iteration, if the loop counts.
    index: Option<String>,
    /// What the loop's pointer or reference is at.
    element: Option<String>,
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn counting(rng: &mut Rng, i: &str, n: &str) -> Loop {
    let ty = pick(rng, &["int", "int", "u32", "usize", "long", "short", "u8", "u16"]);
    let (head, index) = match rng.usize(..14) {
        0 => (format!("{ty} {i} = {n}; {i} > 0; {i}--"), format!("({i} - 1)")),
        1 => (format!("{ty} {i} = {n}; {i}-- != 0;"), i.into()),
        2 => (format!("{ty} {i} = 0; {i} < ({ty}){n}; {i} += 2"), i.into()),
        3 => (format!("{ty} {i} = 1; {i} <= ({ty}){n}; {i}++"), format!("({i} - 1)")),
        4 => (format!("u8 {i} = 250; {i} != (u8)(250 + m); {i}++"), format!("(u8)({i} - 250)")),
        5 => (format!("int {i} = __INT_MAX__ - {n}; {i} < __INT_MAX__; {i}++"), format!("(__INT_MAX__ - {i})")),
        6 => (format!("u32 {i} = ~0u - {n}; {i} < ~0u; {i}++"), format!("(~0u - {i})")),
        7 => (format!("u32 {i} = -3; {i} != (u32)m - 3; {i}++"), format!("({i} + 3)")),
        8 => (format!("u32 {i} = 0; {i} < (usize){n}; {i}++"), i.into()),
        _ => (format!("{ty} {i} = 0; {i} < ({ty}){n}; {i}++"), i.into()),
    };
    Loop { head, index: Some(index), element: None }
}

fn walking(rng: &mut Rng, p: &str, start: &str, length: &str, step: &str) -> Loop {
    let (end, test) = (format!("{start} + {length} * {step}"), pick(rng, &["!=", "<"]));
    let (head, element) = match rng.usize(..5) {
        0 => (format!("auto *{p} = {start}, *{p}_end = {end}; {p} {test} {p}_end; {p} += {step}"), format!("{p}[0]")),
        1 => (format!("auto *{p} = {end}; {start} {test} {p}; {p} -= {step}"), format!("{p}[0]")),
        _ => (format!("auto *{p} = {start}; {p} {test} {end}; {p} += {step}"), format!("{p}[0]")),
    };
    Loop { head, index: None, element: Some(element) }
}

fn inner_loop(rng: &mut Rng, row: &str, depth: usize) -> Loop {
    let (p, element) = (format!("p{depth}"), Some(format!("p{depth}[0]")));
    let test = pick(rng, &["!=", "<"]);
    match rng.usize(..10) {
        0 | 1 => walking(rng, &p, row, "m", "1"),
        2 => walking(rng, &p, "b", "m", "1"),
        3 => Loop { head: format!("auto *{p} = span->first; {p} {test} span->last; ++{p}"), index: None, element },
        4 => Loop { head: format!("auto &{p} : *span"), index: None, element: Some(p) },
        5 | 6 => counting(rng, &format!("j{depth}"), "(*bound & 7)"),
        _ => counting(rng, &format!("j{depth}"), "m"),
    }
}

fn nest(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let [a, b, c] = [(); 3].map(|()| pick(rng, &["u8", "u16", "u32", "u32", "u64"]));
    let outer = match rng.usize(..6) {
        0..3 => walking(rng, "row", "a", "n", "stride"),
        3 => Loop { head: format!("auto &first : Span<{a}>{{a, a + n}}"), index: None, element: Some("first".into()) },
        _ => counting(rng, "i", "n"),
    };
    let row = match (&outer.index, &outer.element) {
        (Some(index), _) => format!("(a + {index} * stride)"),
        (_, element) => format!("(&{})", element.as_ref().unwrap()),
    };
    let mut places = vec![format!("{row}[0]")];
    places.extend(outer.index.iter().map(|index| format!("c[{index}]")));
    let outer_places = places.clone();
    let (depth, mut heads) = (if rng.usize(..6) == 0 { 2 } else { 1 }, String::new());
    for level in 0..depth {
        let inner = inner_loop(rng, &row, level);
        write!(heads, "for ({}) ", inner.head).unwrap();
        places.extend(inner.element.iter().chain(&inner.element).cloned());
        places.extend(inner.index.iter().flat_map(|index| [format!("{row}[{index}]"), format!("b[{index}]")]));
    }
    let (mut body, moving) = (String::new(), &places[outer_places.len()..]);
    for _ in 0..rng.usize(1..=2) {
        let value = format!("(u64){} {} {}", pick(rng, moving), pick(rng, &["+", "*", "^"]), pick(rng, &places));
        let target = match rng.usize(..6) {
            0 | 1 => "sum".into(),
            2 if depth == 1 => "*out++".into(),
            3 => pick(rng, &places),
            _ => pick(rng, moving),
        };
        write!(body, "{target} += {value} + 1; ").unwrap();
    }
    let after = pick(rng, &["total += sum".into(), format!("{} += sum", outer_places.last().unwrap())]);
    format!(
        "__attribute__((noinline)) u64 nest{seed}({a} *a, {b} *b, {c} *c, int n, int m, int stride, const int *bound, \
         const Span<{b}> *span) {{\n  u64 total = 0;\n  {c} *out = c;\n#pragma unroll_and_jam({})\n  for ({}) {{\n    \
         u64 sum = 0;\n    {heads}{{ {body}}}\n    {after};\n  }}\n  return total + (out - c);\n}}\n",
        rng.usize(2..=4),
        outer.head
    )
}
