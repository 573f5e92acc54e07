//! Rewriting the input so that its loops and their hints can be recognised in LLVM's dumps.
//!
//! - Each block gets a name that no other block of the module has. A loop is known by its blocks.
//! - Each loop id is *pinned*: listed in named metadata, which LLVM numbers first and in order. A dump of one function
//!   shows no metadata but numbers, and an id's distance from the function's `!backedge.base` then says which it is.
//! - Each id gets a *marker*: a source location whose line is its loop's number. LLVM copies it into the ids that it
//!   derives, and prints it in remarks.
//! - Debug info goes, as the inliner would make new ids to update it.
//!
//! No instruction is added, and no loop gets an id unless all loops are to be stamped: simplifycfg, for one, treats a
//! branch with an id differently.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::source::{LoopNumber, Metadata, SourceLoop, loops_of};
use crate::finding::Place;
use crate::graph::Graph;
use crate::scan::{self, Body};
use backedge_ir::{Factor, Request};

pub const MARKER_FILE: &str = "backedge.loop";
pub const BASE: &str = "backedge.base";
/// The property that stands for a request on a loop that has none.
const STAMP: &str = "backedge.audit.stamp";
const DEBUG_ATTACHMENTS: [&str; 3] = ["dbg", "DIAssignID", "heapallocsite"];
/// LLVM cuts names off at 1024 bytes, and inlining makes them grow.
const MAX_LABEL_BYTES: usize = 40;
const MAX_FOLLOW_UP_DEPTH: usize = 16;

#[derive(Clone, Copy)]
pub struct Settings {
    pub all_loops: bool,
    /// Whether the user's own command has source locations in ids. If not, an id that holds nothing else is not there.
    pub has_locations: bool,
    /// Whether numbered values may skip numbers, as they may from LLVM 18 on.
    pub allows_gaps: bool,
}

/// The loop that each pinned id of a module was meant for.
pub type Pins = Vec<Option<LoopNumber>>;

#[derive(Default)]
pub struct Stamped {
    pub text: String,
    /// In the order of their functions, and within one in the order of [`Graph::cycles`].
    pub loops: Vec<SourceLoop>,
    pub pins: Pins,
    /// The numbers of the base node, and of the one that lists the operands of all pinned ids.
    base: u32,
    operands: u32,
    /// The innermost loop around each block that is in one, by the block's new name.
    pub born_in: FxHashMap<String, LoopNumber>,
    /// The number of each pinned id in `text`, ascending.
    pin_numbers: Vec<u32>,
    /// The number of each function's first loop.
    first_loops: Vec<LoopNumber>,
}

impl Stamped {
    /// Each function, with the number of its first loop.
    pub fn functions(&self) -> impl Iterator<Item = (Body<'_>, LoopNumber)> {
        scan::bodies(&self.text).zip(self.first_loops.iter().copied())
    }

    /// The loop that the id with this number in `text` was meant for.
    pub fn owner_of(&self, id: u32) -> Option<LoopNumber> {
        self.pins[self.pin_numbers.binary_search(&id).ok()?]
    }

    /// Pins the ids of a module that was cut from `text`. LLVM visits each pin for each dump, so others are left out.
    pub fn pin_within(&self, module: &mut String) -> Pins {
        let nodes = module.lines().filter_map(scan::node_definition);
        let (ids, contents): (Vec<u32>, Vec<&str>) =
            nodes.filter(|(number, _)| self.pin_numbers.binary_search(number).is_ok()).unzip();
        let operands = contents.into_iter().filter_map(scan::tuple_operands).flat_map(|all| all.into_iter().skip(1));
        *module += &self.pinning(&ids, &operands.collect::<Vec<_>>().join(", "));
        ids.into_iter().map(|id| self.owner_of(id)).collect()
    }

    /// The ids' operands are listed first, so that nothing is numbered between one id and the next.
    fn pinning(&self, ids: &[u32], operands: &str) -> String {
        let ids: String = ids.iter().map(|id| format!(", !{id}")).collect();
        format!("!backedge.ids = !{{!{0}, !{1}{ids}}}\n!{0} = !{{{operands}}}\n", self.operands, self.base)
    }
}

/// For each node of a module that holds a marker, the loop that the marker names.
pub fn markers(module: &str) -> FxHashMap<u32, LoopNumber> {
    let nodes = || module.lines().filter_map(scan::node_definition);
    // LLVM 22's vectorizer keeps a stamp but drops all locations, so a stamp has the number too.
    let starts = ["!DILocation(line: ".to_owned(), format!("!{{!\"{STAMP}\", i32 ")];
    let line = |contents: &str| {
        starts.iter().find_map(|start| contents.strip_prefix(start))?.split([',', '}']).next()?.parse::<usize>().ok()
    };
    let markers: FxHashMap<u32, LoopNumber> =
        nodes().filter_map(|(number, contents)| Some((number, line(contents)?.checked_sub(1)?))).collect();
    let held = |contents| scan::tuple_operands(contents)?.iter().find_map(|it| markers.get(&scan::node_number(it)?));
    nodes().filter_map(|(number, contents)| Some((number, *held(contents)?))).collect()
}

/// A stamped module, or a dump of one, with no mark left but the blocks' names and one loop's stamp.
pub fn without_marks(module: &str, keeper: LoopNumber) -> String {
    let (nodes, owners): (FxHashMap<u32, &str>, _) =
        (module.lines().filter_map(scan::node_definition).collect(), markers(module));
    let clean = |line: &str| {
        let (number, contents) = scan::node_definition(line)?;
        let is_mark = |contents: &&str| {
            contents.starts_with("!DILocation(") || contents.contains(STAMP) && owners.get(&number) != Some(&keeper)
        };
        let mut operands = scan::tuple_operands(contents)?;
        operands.retain(|operand| !scan::node_number(operand).and_then(|it| nodes.get(&it)).is_some_and(is_mark));
        Some(format!("!{number} = {}{{{}}}", contents.split('{').next()?, operands.join(", ")))
    };
    let lines = module.lines().filter(|line| !line.starts_with("!backedge.ids ") && !line.starts_with("!llvm.dbg.cu "));
    lines.map(|line| clean(line).unwrap_or_else(|| without(line, &[BASE, "dbg"])) + "\n").collect()
}

struct Stamper<'t> {
    settings: Settings,
    metadata: Metadata<'t>,
    /// Labels that a `blockaddress` names, which must stay as they are.
    fixed_labels: FxHashSet<&'t str>,
    blocks: usize,
    /// The numbers of new nodes start here, with the base, the markers' scope and the stamp.
    base: u32,
    nodes: Vec<String>,
    /// Those of all pinned ids.
    operands: Vec<String>,
    unasked: &'t BTreeSet<Place>,
    out: Stamped,
}

/// `unasked` holds the loops on which a ban on unrolling is not the user's request.
pub fn stamp(text: &str, settings: Settings, unasked: &BTreeSet<Place>) -> Stamped {
    let metadata = Metadata::of(text);
    let base = metadata.contents.keys().max().map_or(0, |last| last + 1);
    let nodes = vec![
        "distinct !{}".into(),
        format!(
            "distinct !DISubprogram(name: \"\", file: !{}, spFlags: DISPFlagDefinition, unit: !{})",
            base + 2,
            base + 3
        ),
        format!("!DIFile(filename: \"{MARKER_FILE}\", directory: \"\")"),
        format!("distinct !DICompileUnit(language: DW_LANG_C, file: !{}, emissionKind: NoDebug)", base + 2),
    ];
    let addresses = text.split("blockaddress(@").skip(1);
    let fixed_labels = addresses.filter_map(|rest| rest[scan::leading_name(rest).len()..].strip_prefix(", %"));
    let fixed_labels = fixed_labels.map(scan::leading_name).collect();
    let out = Stamped { text: String::with_capacity(text.len()), ..Stamped::default() };
    let mut stamper =
        Stamper { settings, metadata, fixed_labels, blocks: 0, base, nodes, operands: Vec::new(), unasked, out };
    let mut done = 0;
    for body in scan::bodies(text) {
        stamper.copy_top_level(&text[done.min(body.offset)..body.offset]);
        stamper.function(&body);
        done = body.offset + body.text.len();
    }
    let (declarations, named) = text[done..].split_at(text[done..].find("\n!").unwrap_or(text.len() - done));
    stamper.copy_top_level(declarations);
    stamper.pin_ids(text.contains("!\"Debug Info Version\""));
    stamper.copy_top_level(named);
    stamper.out
}

impl Stamper<'_> {
    fn copy_top_level(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.starts_with("!llvm.dbg.cu ") && !line.starts_with("!llvm.gcov ")) {
            let line = match line.strip_prefix("declare !dbg !") {
                Some(rest) => format!("declare{}", &rest[scan::leading_name(rest).len()..]),
                None => without(line, &DEBUG_ATTACHMENTS),
            };
            _ = writeln!(self.out.text, "{line}");
        }
    }

    fn function(&mut self, body: &Body) {
        let graph = Graph::of(body);
        let first = self.out.loops.len();
        let ids = self.new_ids(body, &graph);
        let names = self.new_names(&graph);
        let in_loops = graph.blocks.iter().filter_map(|block| Some((&block.label, first + block.cycle?)));
        self.out.born_in.extend(in_loops.map(|(label, number)| (names.get(&**label).unwrap_or(label).clone(), number)));
        let define_line = without(body.define_line(), &DEBUG_ATTACHMENTS);
        _ = writeln!(self.out.text, "{}!{BASE} !{} {{", define_line.trim_end_matches('{'), self.base);
        for (block, id) in body.blocks().iter().zip(ids) {
            let mut lines = body.text[block.range.clone()].lines().peekable();
            if lines.next_if(|_| !block.label.is_empty()).is_some() {
                _ = write!(self.out.text, "{}:", names.get(block.label).map_or(block.label, String::as_str));
            }
            for line in lines.filter(|line| !is_debug_record(line)) {
                self.out.text.push('\n');
                let line = without(&without(line, &DEBUG_ATTACHMENTS), &["llvm.loop"]);
                push_renamed(&mut self.out.text, &line, &names);
            }
            _ = match id {
                Some(id) => writeln!(self.out.text, ", !llvm.loop !{id}"),
                None => writeln!(self.out.text),
            };
        }
        self.out.text += "}";
    }

    fn new_names<'g>(&mut self, graph: &'g Graph) -> FxHashMap<&'g str, String> {
        let mut names = FxHashMap::default();
        for label in graph.blocks.iter().map(|block| block.label.as_str()).filter(|label| !label.is_empty()) {
            let is_number = label.starts_with(|first: char| first.is_ascii_digit());
            if !self.fixed_labels.contains(label) && (self.settings.allows_gaps || !is_number) {
                let is_plain = !is_number && !label.starts_with('"') && label.len() <= MAX_LABEL_BYTES;
                self.blocks += 1;
                names.insert(label, format!("{}-{}", if is_plain { label } else { "bb" }, self.blocks));
            }
        }
        names
    }

    /// Records the function's loops, and gives the id for each block's terminator.
    fn new_ids(&mut self, body: &Body, graph: &Graph) -> Vec<Option<u32>> {
        let (first, loops) = (self.out.loops.len(), loops_of(body, graph, &self.metadata));
        self.out.first_loops.push(first);
        let mut closed = vec![0; graph.blocks.len()];
        graph.cycles.iter().flat_map(|cycle| &cycle.latches).for_each(|&latch| closed[latch] += 1);
        let (mut new_ids, mut owners) = (vec![None; graph.blocks.len()], FxHashMap::default());
        for (cycle, (mut source, id)) in loops.into_iter().enumerate() {
            let latches = &graph.cycles[cycle].latches;
            if source.place.as_ref().is_some_and(|place| self.unasked.contains(place)) {
                source.requests.retain(|request| *request != Request::Unroll(Factor::Never));
            }
            // A branch that closes two loops cannot hold a stamp for each.
            source.is_stamped = self.settings.all_loops
                && source.requests.is_empty()
                && !latches.is_empty()
                && latches.iter().all(|&latch| closed[latch] == 1);
            if source.is_stamped {
                let stamped = self.pin(graph.id_of(cycle), Some(first + cycle), true);
                latches.iter().for_each(|&latch| new_ids[latch] = stamped);
            } else if let Some(id) = id {
                owners.insert((id, Some(cycle)), first + cycle);
                owners.insert((id, None), first + cycle);
            }
            self.out.loops.push(source);
        }
        // Copies of a loop can share an id. Each gets its own, so that each can be followed.
        let mut pinned = FxHashMap::default();
        for (block, new_id) in graph.blocks.iter().zip(&mut new_ids) {
            if let (Some(id), None) = (block.id, *new_id) {
                let owner = owners.get(&(id, block.cycle)).or(owners.get(&(id, None))).copied();
                *new_id = *pinned.entry((id, owner)).or_insert_with(|| self.pin(Some(id), owner, false));
            }
        }
        new_ids
    }

    /// A new id with the properties of `model`, unless the user's own command would have none.
    fn pin(&mut self, model: Option<u32>, owner: Option<LoopNumber>, with_stamp: bool) -> Option<u32> {
        let line = owner.map_or(0, |number| number + 1);
        let marker = self.add(format!("!DILocation(line: {line}, scope: !{})", self.base + 1));
        let mut operands = model.map(|model| self.without_locations(model, marker, 0)).unwrap_or_default();
        operands.extend(with_stamp.then(|| format!("!{}", self.add(format!("!{{!\"{STAMP}\", i32 {line}}}")))));
        if operands.is_empty() && !self.settings.has_locations {
            return None;
        }
        operands.insert(0, format!("!{marker}"));
        let id = self.add_id(&operands);
        self.operands.extend(operands);
        self.out.pin_numbers.push(id);
        self.out.pins.push(owner);
        Some(id)
    }

    /// The operands of an id or a follow-up, but for itself and its locations. Follow-ups get the marker instead.
    fn without_locations(&mut self, node: u32, marker: u32, depth: usize) -> Vec<String> {
        let contents = |number| self.metadata.contents.get(&number).copied().unwrap_or_default();
        let operands = scan::tuple_operands(contents(node)).unwrap_or_default();
        let operands: Vec<_> =
            operands.into_iter().map(|it| (it, scan::node_number(it).map(|it| (it, contents(it))))).collect();
        let mut kept = Vec::new();
        for (operand, target) in operands {
            let Some((number, contents)) = target else {
                kept.push(operand.into());
                continue;
            };
            let first = scan::tuple_operands(contents).and_then(|operands| operands.first().copied());
            let (is_id, is_follow_up) = (first == Some(operand), first.is_some_and(|it| it.contains(".followup")));
            if number == node || contents.contains("!DILocation(") {
                continue;
            } else if depth == MAX_FOLLOW_UP_DEPTH || !is_id && !is_follow_up {
                kept.push(operand.into());
                continue;
            }
            let mut inner = self.without_locations(number, marker, depth + 1);
            inner.insert(usize::from(is_follow_up), format!("!{marker}"));
            let copy = if is_id { self.add_id(&inner) } else { self.add(format!("!{{{}}}", inner.join(", "))) };
            kept.push(format!("!{copy}"));
        }
        kept
    }

    fn add(&mut self, contents: String) -> u32 {
        self.nodes.push(contents);
        self.base + self.nodes.len() as u32 - 1
    }

    fn add_id(&mut self, operands: &[String]) -> u32 {
        self.add(format!("distinct !{{!{}, {}}}", self.base + self.nodes.len() as u32, operands.join(", ")))
    }

    fn pin_ids(&mut self, has_version: bool) {
        _ = writeln!(self.out.text, "!llvm.dbg.cu = !{{!{}}}", self.base + 3);
        if !has_version {
            let flag = self.add("!{i32 2, !\"Debug Info Version\", i32 3}".into());
            _ = writeln!(self.out.text, "!llvm.module.flags = !{{!{flag}}}");
        }
        (self.out.base, self.out.operands) = (self.base, self.base + self.nodes.len() as u32);
        self.out.text += &self.out.pinning(&self.out.pin_numbers, &self.operands.join(", "));
        for (contents, number) in self.nodes.iter().zip(self.base..) {
            _ = writeln!(self.out.text, "!{number} = {contents}");
        }
    }
}

pub fn is_debug_record(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("#dbg_") || line.trim_start_matches("tail ").starts_with("call void @llvm.dbg.")
}

/// The line without its attachments of these kinds.
pub fn without(line: &str, kinds: &[&str]) -> String {
    let mut line = String::from(line);
    for kind in kinds {
        while let Some((_, range)) = scan::attachment(&line, kind) {
            line.replace_range(range.start - usize::from(line[..range.start].ends_with(','))..range.end, "");
        }
    }
    line
}

/// A type can have the name of a block, so only names after `label` and at the end of a phi's pair are replaced.
fn push_renamed(out: &mut String, line: &str, names: &FxHashMap<&str, String>) {
    let (mut done, mut at) = (0, 0);
    while let Some(found) = memchr::memchr2(b'%', b'"', &line.as_bytes()[at..]) {
        let is_local = line.as_bytes()[at + found] == b'%';
        let start = at + found + usize::from(is_local);
        let name = scan::leading_name(&line[start..]);
        at = (start + name.len()).max(at + found + 1);
        if (line[..start].ends_with("label %") || is_local && line[at..].starts_with(" ]"))
            && let Some(new_name) = names.get(name)
        {
            out.extend([&line[std::mem::replace(&mut done, at)..start], new_name]);
        }
    }
    *out += &line[done..];
}
