//! Cutting a module down to some functions and what they name.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::scan::{self, Body};

/// What a declaration cannot have.
const LINKAGES: [&str; 7] =
    ["private ", "internal ", "available_externally ", "linkonce ", "linkonce_odr ", "weak ", "weak_odr "];

/// Other functions become declarations. Types, attributes and metadata all stay: LLVM prints only those in use.
pub fn cut_down(module: &str, functions: &BTreeSet<String>) -> Option<String> {
    let (mut kept, mut rest, mut done) = (Vec::new(), String::new(), 0);
    for body in scan::bodies(module) {
        rest += module.get(done..body.offset)?;
        done = body.offset + body.text.len();
        match functions.contains(&body.name) {
            true => kept.push(body.text),
            false => rest += &declaration(&body)?,
        }
    }
    rest += &module[done..];

    let globals: FxHashMap<&str, &str> = rest.lines().filter_map(|line| Some((global_name(line)?, line))).collect();
    let mut pending: Vec<&str> =
        rest.lines().filter(|line| line.starts_with('!')).chain(kept.iter().copied()).collect();
    let mut needed = FxHashSet::default();
    while let Some(text) = pending.pop() {
        let names = text.split('@').skip(1).map(scan::leading_name);
        pending.extend(names.filter(|&name| needed.insert(name)).filter_map(|name| globals.get(name)));
    }
    let lines = rest.lines().filter(|line| global_name(line).is_none_or(|name| needed.contains(name)));
    let (metadata, others): (Vec<&str>, Vec<&str>) = lines.partition(|line| line.starts_with('!'));
    // These can only name a function that has a body.
    let has_alias =
        others.iter().any(|line| line.starts_with('@') && (line.contains(" alias ") || line.contains(" ifunc ")));
    let text = [others, kept, metadata].concat().join("\n") + "\n";
    let mut owners = text.split("blockaddress(@").skip(1).map(|rest| scan::unquote(scan::leading_name(rest)));
    (!has_alias && owners.all(|owner| functions.contains(&owner))).then_some(text)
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
}
