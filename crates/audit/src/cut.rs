//! Cutting a module down to some functions and what they name.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::scan::{self, Body};

/// What a declaration cannot have.
const LINKAGES: [&str; 7] =
    ["private ", "internal ", "available_externally ", "linkonce ", "linkonce_odr ", "weak ", "weak_odr "];

/// A module that can be cut down many times, each in about the time that it takes to write what is left.
pub struct Cutter<'t> {
    /// Types, attributes and the like, which all stay: LLVM prints only those in use.
    common: String,
    named_metadata: String,
    nodes: FxHashMap<u32, &'t str>,
    /// Each global's place in the module, and its line.
    globals: FxHashMap<&'t str, (usize, Cow<'t, str>)>,
    bodies: FxHashMap<String, Body<'t>>,
}

impl<'t> Cutter<'t> {
    pub fn new(module: &'t str) -> Option<Self> {
        let (mut common, mut named_metadata, mut globals) = (String::new(), String::new(), FxHashMap::default());
        let (mut nodes, mut bodies, mut done) = (FxHashMap::default(), FxHashMap::default(), 0);
        for body in scan::bodies(module).map(Some).chain([None]) {
            for line in module.get(done..body.as_ref().map_or(module.len(), |it| it.offset))?.lines() {
                match (global_name(line), scan::node_definition(line)) {
                    (Some(name), _) => _ = globals.insert(name, (globals.len(), line.into())),
                    (_, Some((number, _))) => _ = nodes.insert(number, line),
                    // The audit's own list would keep the ids of all loops.
                    _ if line.is_empty() || line.starts_with(';') || line.starts_with("!backedge.") => {}
                    _ if line.starts_with('!') => named_metadata.extend([line, "\n"]),
                    _ => common.extend([line, "\n"]),
                }
            }
            if let Some(body) = body {
                done = body.offset + body.text.len();
                globals.insert(body.symbol(), (globals.len(), declaration(&body)?.into()));
                bodies.insert(body.name.clone(), body);
            }
        }
        Some(Self { common, named_metadata, nodes, globals, bodies })
    }

    /// Other functions become declarations.
    pub fn keeping(&self, functions: &BTreeSet<String>) -> Option<String> {
        let kept: Vec<&Body> = functions.iter().filter_map(|name| self.bodies.get(name)).collect();
        let mut pending: Vec<&str> = kept.iter().map(|body| body.text).chain([&*self.named_metadata]).collect();
        let mut nodes = BTreeMap::new();
        let mut seen: FxHashSet<&str> = kept.iter().map(|body| body.symbol()).collect();
        let mut items: Vec<(usize, &str)> = kept.iter().map(|it| (self.globals[it.symbol()].0, it.text)).collect();
        while let Some(text) = pending.pop() {
            let numbers = text.split('!').skip(1).filter_map(|rest| scan::leading_name(rest).parse().ok());
            let named = numbers.filter_map(|number: u32| Some((number, *self.nodes.get(&number)?)));
            pending.extend(named.filter(|&(number, line)| nodes.insert(number, line).is_none()).map(|(_, line)| line));
            let names = scan::globals_in(text).filter(|&name| seen.insert(name));
            for (position, line) in names.filter_map(|name| self.globals.get(name)) {
                // These can only name a function that has a body.
                if line.starts_with('@') && (line.contains(" alias ") || line.contains(" ifunc ")) {
                    return None;
                }
                items.push((*position, line));
                pending.push(line);
            }
        }
        items.sort_unstable();
        let mut text = self.common.clone();
        text.extend(items.iter().flat_map(|&(_, item)| [item, "\n"]).chain([&*self.named_metadata]));
        text.extend(nodes.into_values().flat_map(|line| [line, "\n"]));
        let mut owners = text.split("blockaddress(@").skip(1).map(|rest| scan::unquote(scan::leading_name(rest)));
        owners.all(|owner| functions.contains(&owner)).then_some(text)
    }
}

pub fn cut_down(module: &str, functions: &BTreeSet<String>) -> Option<String> {
    Cutter::new(module)?.keeping(functions)
}

fn global_name(line: &str) -> Option<&str> {
    line.starts_with(['@', 'd']).then(|| Some(scan::leading_name(line.split_once('@')?.1)))?
}

fn declaration(body: &Body) -> Option<String> {
    let line = body.define_line().strip_prefix("define ")?;
    let line = LINKAGES.iter().find_map(|linkage| line.strip_prefix(linkage)).unwrap_or(line);
    let name_start = line.find('@')? + 1;
    let (start, mut depth) = (name_start + scan::leading_name(&line[name_start..]).len(), 0);
    let is_last = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    };
    let (signature, rest) = line.split_at(start + line[start..].find(is_last)? + 1);
    Some(format!("declare {signature} {}", rest.split(' ').find(|word| word.starts_with('#')).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_what_the_function_names() {
        let module = "@a = global ptr @b\n@b = global i8 0\n@c = global i8 0\n\
                      define internal void @g(ptr byval(i8) %p) #1 comdat($c) {\n  ret void\n}\n\
                      define void @f() {\n  call void @g(ptr @a)\n  ret void\n}\ndeclare void @h()\n";
        let cut = super::cut_down(module, &["f".into()].into()).unwrap();
        let lines: Vec<&str> = cut.lines().filter(|line| !line.is_empty()).take(4).collect();
        let declaration = "declare void @g(ptr byval(i8) %p) #1";
        assert_eq!(lines, ["@a = global ptr @b", "@b = global i8 0", declaration, "define void @f() {"]);
    }

    #[test]
    fn a_quoted_name_may_hold_an_at_sign() {
        let module = "@\"?x@@3HA\" = global i32 0\ndefine ptr @f() {\n  ret ptr @\"?x@@3HA\"\n}\n";
        assert!(super::cut_down(module, &["f".into()].into()).unwrap().contains("global i32"));
    }
}
