//! Small changes to the text of a module that often leave it valid. They work best where all values have names.

use backedge_driver::registry::{Kind, PASSES};
use fastrand::Rng;

use crate::phis;

const HEADER: &str = "; PASSES: ";

/// Words that can often stand for each other.
const FAMILIES: &[&str] = &[
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "eq ne ult ule ugt uge slt sle sgt sge",
    "oeq one olt ole ogt oge ord uno ueq une",
    "zext sext",
    "nsw nuw",
    "unordered monotonic acquire release seq_cst",
    "nounwind willreturn mustprogress convergent noduplicate noreturn speculatable memory(none) memory(read)",
    "noundef nonnull noalias readonly dereferenceable(8)",
];
/// Opcodes, and what may follow them.
const FLAGS: &[(&str, &str)] = &[
    ("add sub mul shl trunc", "nsw nuw"),
    ("udiv sdiv lshr ashr", "exact"),
    ("or", "disjoint"),
    ("zext", "nneg"),
    ("icmp", "samesign"),
    ("getelementptr", "inbounds nusw nuw"),
    ("load store", "volatile"),
    ("fadd fsub fmul fdiv fcmp", "fast nnan nsz reassoc"),
];
const TYPES: &str = "i1 i2 i7 i8 i16 i32 i33 i64 i65 i128 i256 ptr half float double fp128 x86_fp80 {} {i8,i32}";
const VECTORS: &[&str] = &["<1 x i64>", "<2 x i32>", "<4 x i1>", "<2 x ptr>", "<vscale x 2 x i32>", "[0 x i8]"];
const NUMBERS: &str = "0 1 -1 2 3 4 7 8 31 32 63 64 127 -128 255 65536 2147483647 -2147483648 4294967295 \
    2305843009213693952 9223372036854775807 -9223372036854775808 -170141183460469231731687303715884105728";
const REQUESTS: &str = "unroll.count unroll.full unroll.enable unroll.disable unroll.runtime.disable \
    unroll_and_jam.count unroll_and_jam.enable vectorize.width mustprogress";
const FACTS: &[&str] = &["!noundef !{}", "!nonnull !{}", "!invariant.load !{}", "!range !{i32 1, i32 9}"];

/// The pipeline that an input asks for, and the rest of it.
pub fn passes_of(text: &str) -> (&str, &str) {
    text.strip_prefix(HEADER).and_then(|rest| rest.split_once('\n')).unwrap_or(("default<O2>", text))
}

pub fn mutate(text: &str, seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (passes, module) = passes_of(text);
    let passes = if rng.u8(..6) == 0 { random_passes(rng) } else { passes.to_owned() };
    let mut lines: Vec<String> = module.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect();
    let starts: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].starts_with("define ")).collect();
    if rng.u8(..5) == 0 {
        _ = change_detail(&mut lines, rng);
    } else if let Some(start) = rng.choice(starts)
        && let Some(end) = (start + 2..lines.len()).find(|&at| lines[at] == "}")
    {
        let mut function = Mutator { lines: lines[start..end].to_vec(), metadata: Vec::new(), rng };
        // Most changes fit only some lines.
        (0..20).find_map(|_| function.change());
        lines.splice(start..end, function.lines);
        lines.extend(function.metadata);
    }
    format!("{HEADER}{passes}\n{}\n", lines.join("\n"))
}

/// Changes what the verifier checks little or not at all: metadata, attributes, sizes and the data layout.
fn change_detail(lines: &mut [String], rng: &mut Rng) -> Option<()> {
    let has_detail = |line: &str| !line.starts_with(' ') || line.contains(" x ") || line.contains(", !");
    let at = rng.choice((0..lines.len()).filter(|&at| has_detail(&lines[at])).collect::<Vec<_>>())?;
    let line = &lines[at];
    let places = line.match_indices(|c: char| c.is_ascii_digit() || c == ',' || c == '}');
    let (start, found) = rng.choice(places.collect::<Vec<_>>())?;
    let rest = &line[start + 1..];
    let (length, text) = match found {
        "," => (1 + rest.find([',', '}', ')']).unwrap_or(rest.len()), ""),
        "}" => (0, rng.choice([", null", ", !0", ", !{}", ", i64 -1", ", i128 3", ", !\"\"", ", i8"])?),
        _ => (1 + rest.bytes().take_while(u8::is_ascii_digit).count(), one_of(rng, NUMBERS)),
    };
    lines[at].replace_range(start..start + length, text);
    Some(())
}

fn one_of<'w>(rng: &mut Rng, list: &'w str) -> &'w str {
    rng.choice(list.split(' ').collect::<Vec<_>>()).unwrap_or_default()
}

fn random_passes(rng: &mut Rng) -> String {
    let passes: Vec<_> = PASSES.iter().filter(|it| it.kind >= Kind::Function || it.name.starts_with("print")).collect();
    let length = rng.u8(1..5);
    let step = |_| {
        let pass = passes[rng.usize(..passes.len())];
        let options = pass.options.iter().filter_map(|option| match rng.u8(..4) {
            0 => None,
            _ if option.ends_with('=') => Some(format!("{option}{}", rng.u8(..9))),
            1 => Some(format!("no-{option}")),
            _ => Some((*option).to_owned()),
        });
        match options.collect::<Vec<_>>().join(";") {
            _ if rng.u8(..12) == 0 => "default<O2>".to_owned(),
            options if options.is_empty() => pass.name.to_owned(),
            options => format!("{}<{options}>", pass.name),
        }
    };
    (0..length).map(step).collect::<Vec<_>>().join(",")
}

/// A word of a line.
struct Word<'a> {
    text: &'a str,
    start: usize,
    /// The last type before it in the line, where `label` counts as one.
    ty: &'a str,
}

fn words(line: &str) -> Vec<Word<'_>> {
    let (mut words, mut start, mut ty) = (Vec::new(), 0, "");
    for text in line.split([' ', ',', '(', ')', '[', ']', '<', '>']) {
        if !text.is_empty() {
            words.push(Word { text, start, ty });
        }
        ty = if text == "label" || is_among(TYPES, text) { text } else { ty };
        start += text.len() + 1;
    }
    words
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

fn is_operand(word: &Word) -> bool {
    let is_constant = word.text.parse::<i128>().is_ok() || is_among("true false null undef poison", word.text);
    !word.ty.is_empty() && (is_constant || word.text.starts_with(['%', '@']))
}

struct Mutator<'a> {
    /// One function, from its `define` up to its closing brace.
    lines: Vec<String>,
    /// Definitions for the end of the module.
    metadata: Vec<String>,
    rng: &'a mut Rng,
}

impl Mutator<'_> {
    /// Returns nothing if the change that it chose does not fit the line that it chose.
    fn change(&mut self) -> Option<()> {
        let at = self.rng.usize(..self.lines.len());
        let line = self.lines[at].clone();
        let is_instruction = line.starts_with(' ');
        match self.rng.u8(..16) {
            0..5 if is_instruction => self.change_operand(at, &line)?,
            5..8 => self.change_keyword(at, &line)?,
            8 => self.change_type(at, &line)?,
            9 if is_instruction => drop(self.lines.remove(at)),
            10 if is_instruction => {
                self.lines.remove(at);
                self.lines.insert(self.rng.usize(1..=self.lines.len()), line);
            }
            11 if is_instruction => {
                let copy = line.replacen(" = ", &format!(".{} = ", self.rng.u8(..)), 1);
                self.lines.insert(self.rng.usize(at..self.lines.len()), copy);
            }
            12 if is_instruction => self.branch_before(at)?,
            13 if line.starts_with("  br label") => {
                let (condition, other) = (self.operand("i1", at)?, self.any_label()?);
                self.lines[at] = line.replacen("br ", &format!("br i1 {condition}, label %{other}, "), 1);
            }
            14 if line.starts_with("  br ") => self.add_hint(at, &line),
            15 if line.contains("= load ") => self.lines[at] += &format!(", {}", self.rng.choice(FACTS)?),
            _ => return None,
        }
        phis::mend(&mut self.lines[1..]);
        Some(())
    }

    fn replace(&mut self, at: usize, word: &Word, text: &str) {
        self.lines[at].replace_range(word.start..word.start + word.text.len(), text);
    }

    fn any_label(&mut self) -> Option<String> {
        let labels: Vec<&str> = self.lines.iter().skip(2).filter_map(|line| phis::label(line)).collect();
        self.rng.choice(labels).map(str::to_owned)
    }

    /// A constant, or a value that is likely to be defined by the line `at`.
    fn operand(&mut self, ty: &str, at: usize) -> Option<String> {
        match self.rng.u8(..10) {
            _ if ty == "label" => Some(format!("%{}", self.any_label()?)),
            0 => Some(one_of(self.rng, "undef poison zeroinitializer").to_owned()),
            1..4 if ty.starts_with('i') => Some(one_of(self.rng, NUMBERS).to_owned()),
            _ => {
                let end = if self.rng.bool() { at + 1 } else { self.lines.len() };
                let all = self.lines[..end].iter().flat_map(|line| words(line));
                let fitting: Vec<_> = all.filter(|word| word.ty == ty && is_operand(word)).collect();
                self.rng.choice(fitting).map(|word| word.text.to_owned())
            }
        }
    }

    fn change_operand(&mut self, at: usize, line: &str) -> Option<()> {
        let word = self.rng.choice(words(line).into_iter().filter(is_operand).collect::<Vec<_>>())?;
        let operand = self.operand(word.ty, at).filter(|operand| operand != word.text)?;
        self.replace(at, &word, &operand);
        Some(())
    }

    fn change_keyword(&mut self, at: usize, line: &str) -> Option<()> {
        let word = self.rng.choice(words(line))?;
        let text = match self.rng.u8(..4) {
            0 => FLAGS.iter().any(|(_, flags)| is_among(flags, word.text)).then(String::new)?,
            1 => format!("{} {}", word.text, one_of(self.rng, FLAGS.iter().find(|it| is_among(it.0, word.text))?.1)),
            _ => one_of(self.rng, FAMILIES.iter().find(|family| is_among(family, word.text))?).to_owned(),
        };
        self.replace(at, &word, &text);
        Some(())
    }

    /// In one place, or all through the function.
    fn change_type(&mut self, at: usize, line: &str) -> Option<()> {
        let old = self.rng.choice(words(line).into_iter().filter(|it| is_among(TYPES, it.text)).collect::<Vec<_>>())?;
        let new = if self.rng.u8(..4) == 0 { self.rng.choice(VECTORS)? } else { one_of(self.rng, TYPES) };
        if self.rng.bool() {
            self.replace(at, &old, new);
        } else {
            for (at, line) in self.lines.clone().iter().enumerate() {
                words(line).iter().rev().filter(|it| it.text == old.text).for_each(|it| self.replace(at, it, new));
            }
        }
        Some(())
    }

    /// Splits the block, and lets the first half go elsewhere too. That makes exits, latches and whole loops.
    fn branch_before(&mut self, at: usize) -> Option<()> {
        let (rest, other) = (format!("split{}", self.rng.u16(..)), self.any_label()?);
        let branch = if self.rng.u8(..4) == 0 {
            let (value, case) = (self.operand("i32", at)?, one_of(self.rng, NUMBERS));
            format!("  switch i32 {value}, label %{rest} [ i32 {case}, label %{other} i32 5, label %{other} ]")
        } else {
            format!("  br i1 {}, label %{rest}, label %{other}", self.operand("i1", at)?)
        };
        self.lines.splice(at..at, [branch, format!("{rest}:")]);
        Some(())
    }

    fn add_hint(&mut self, at: usize, line: &str) {
        let (id, request) = (self.rng.u16(1000..), one_of(self.rng, REQUESTS));
        let takes_number = request.ends_with("count") || request.ends_with("width");
        let number = if takes_number { format!(", i32 {}", self.rng.u8(..9)) } else { String::new() };
        self.metadata.push(format!("!{id} = distinct !{{!{id}, !{{!\"llvm.loop.{request}\"{number}}}}}"));
        self.lines[at] = format!("{}, !llvm.loop !{id}", line.split(", !llvm.loop").next().unwrap_or(line));
    }
}
