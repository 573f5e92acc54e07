//! Which functions differ between two printed modules, so that the effort can go to those.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::scan;

/// The globals of a module as LLVM prints it, and what they refer to by number.
pub struct Printed<'t> {
    /// The definition or declaration of each, by its name without quotes.
    globals: Vec<(String, &'t str)>,
    nodes: FxHashMap<u32, &'t str>,
    groups: FxHashMap<&'t str, &'t str>,
    /// The lines that bear on all functions: named types and the data layout.
    common: FxHashSet<&'t str>,
}

impl<'t> Printed<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut globals: Vec<_> = scan::bodies(text).map(|body| (body.name, body.text)).collect();
        let (mut nodes, mut groups, mut common) = (FxHashMap::default(), FxHashMap::default(), FxHashSet::default());
        for line in text.lines() {
            if line.starts_with('@') || line.starts_with("declare ") {
                globals.extend(names_in(line).next().map(|name| (name, line)));
            } else if line.starts_with('%') || line.starts_with("target datalayout") {
                common.insert(line);
            } else {
                nodes.extend(scan::node_definition(line));
                groups.extend(line.strip_prefix("attributes #").and_then(|rest| rest.split_once(" = ")));
            }
        }
        Self { globals, nodes, groups, common }
    }

    pub fn node(&self, number: u32) -> Option<&'t str> {
        self.nodes.get(&number).copied()
    }

    /// The same for the same text, whatever the numbers of its metadata and attributes. Debug info is left out.
    fn fingerprint(&self, text: &str) -> u64 {
        let (mut hasher, mut pending, mut numbers) = (FxHasher::default(), vec![text], FxHashMap::default());
        while let Some(text) = pending.pop() {
            let mut sigil = None;
            for piece in text.split_inclusive(['!', '#']) {
                let digits = &piece[..piece.bytes().take_while(u8::is_ascii_digit).count()];
                let node = digits.parse().ok().and_then(|number| Some((number, self.node(number)?)));
                match (sigil, node, self.groups.get(digits)) {
                    (Some('!'), Some((number, contents)), _) => {
                        let count = numbers.len();
                        let is_tuple = contents.trim_start_matches("distinct ").starts_with("!{");
                        pending.extend((is_tuple && !numbers.contains_key(&number)).then_some(contents));
                        (*numbers.entry(number).or_insert(count), &piece[digits.len()..]).hash(&mut hasher);
                    }
                    (Some('#'), _, Some(group)) => (group, &piece[digits.len()..]).hash(&mut hasher),
                    _ => piece.hash(&mut hasher),
                }
                sigil = piece.chars().next_back();
            }
        }
        hasher.finish()
    }
}

fn names_in(text: &str) -> impl Iterator<Item = String> {
    scan::globals_in(text).map(scan::unquote)
}

/// The globals that are the same in both modules, with all that they name.
pub fn unchanged(before: &str, after: &str) -> FxHashSet<String> {
    let [before, after] = [before, after].map(Printed::new);
    if !after.common.is_subset(&before.common) {
        return FxHashSet::default();
    }
    let results: FxHashMap<&str, &str> = after.globals.iter().map(|(name, text)| (name.as_str(), *text)).collect();
    let (mut same, mut changed) = (FxHashSet::default(), Vec::new());
    let mut users: FxHashMap<String, Vec<&String>> = FxHashMap::default();
    for (name, text) in &before.globals {
        names_in(text).for_each(|used| users.entry(used).or_default().push(name));
        match results.get(name.as_str()).is_some_and(|result| after.fingerprint(result) == before.fingerprint(text)) {
            true => _ = same.insert(name.clone()),
            false => changed.push(name),
        }
    }
    while let Some(name) = changed.pop() {
        changed.extend(users.get(name).into_iter().flatten().filter(|user| same.remove(user.as_str())));
    }
    same
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_no_change_but_contents_and_callees_are() {
        let module = |range: &str, bound: &str| {
            format!(
                "define void @a(ptr %p) {{\n  load i8, ptr %p, !range !{range}\n}}\n\
                 define void @b(ptr %p) {{\n  load i8, ptr %p, !range !7\n}}\n\
                 define void @c() {{\n  call void @b(ptr null)\n}}\n!{range} = !{{i8 0, i8 2}}\n!7 = !{{i8 0, i8 {bound}}}\n"
            )
        };
        assert_eq!(super::unchanged(&module("1", "5"), &module("2", "5")).len(), 3);
        assert_eq!(super::unchanged(&module("1", "5"), &module("2", "6")), ["a".to_owned()].into_iter().collect());
    }
}
