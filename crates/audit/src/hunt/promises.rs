//! Adding attributes and loop promises to printed IR, wherever the runs that it was decorated for keep them.

use backedge_refine::Decorated;
use fastrand::Rng;
use rustc_hash::FxHashSet;

use crate::facts::with_program;
use crate::graph::Graph;
use crate::scan::{self, Body};

/// Above the numbers of the nodes in a test.
const FIRST_NODE: usize = 900_000;
const MAX_LOOPS: usize = 3;

#[derive(Clone, Copy)]
enum Promise {
    /// Of each pointer that is a parameter.
    Pointers(&'static str),
    Function(&'static str),
    /// Of the loop with this number: that it ends, and perhaps that its iterations are independent.
    Loop(usize, bool),
}

const ATTRIBUTES: [Promise; 9] = [
    Promise::Pointers("noalias"),
    Promise::Pointers("noundef nonnull"),
    Promise::Pointers("dereferenceable(256) align 16"),
    Promise::Pointers("readonly"),
    Promise::Pointers("nocapture"),
    Promise::Function("mustprogress"),
    Promise::Function("willreturn nounwind"),
    Promise::Function("nofree nosync"),
    Promise::Function("memory(argmem: readwrite)"),
];

/// The function with a promise, and the nodes that this needs. `node` is the first of four free numbers.
fn promising(body: &Body, promise: Promise, node: usize) -> Option<String> {
    let (define, rest) = body.text.split_once('\n')?;
    // What an unknown function may do was settled without these promises.
    let makes_calls =
        rest.lines().any(|line| (line.contains("call ") || line.contains("invoke ")) && !line.contains("@llvm."));
    let is_new = |words: &str| words.split([' ', '(']).next().is_some_and(|word| !define.contains(word));
    match promise {
        Promise::Pointers(words) if is_new(words) && !makes_calls => {
            let (head, parameters) = define.split_once('(')?;
            Some(format!("{head}({}\n{rest}", parameters.replace("ptr %", &format!("ptr {words} %"))))
        }
        Promise::Function(words) if is_new(words) && !makes_calls => {
            Some(format!("{} {words} {{\n{rest}", define.strip_suffix(" {")?))
        }
        Promise::Loop(number, is_parallel) => {
            let (graph, blocks, mut text) = (Graph::of(body), body.blocks(), format!("{define}\n"));
            let latches = &graph.cycles.get(number)?.latches;
            if latches.iter().any(|&latch| graph.blocks[latch].id.is_some()) {
                return None;
            }
            for (index, block) in blocks.iter().enumerate() {
                for line in body.text[block.range.clone()].lines() {
                    let is_access = line.contains("= load ") || line.starts_with("  store ");
                    let is_member =
                        is_parallel && is_access && graph.contains(number, index) && !line.contains("access.group");
                    text += &if is_member {
                        format!("\n{line}, !llvm.access.group !{}", node + 1)
                    } else {
                        format!("\n{line}")
                    };
                }
                text.extend(latches.contains(&index).then(|| format!(", !llvm.loop !{node}")));
            }
            let [group, ends, parallel] = [node + 1, node + 2, node + 3];
            let more = if is_parallel { format!(", !{parallel}") } else { String::new() };
            Some(format!(
                "{text}\n}}\n!{node} = distinct !{{!{node}, !{ends}{more}}}\n!{group} = distinct !{{}}\n\
                 !{ends} = !{{!\"llvm.loop.mustprogress\"}}\n!{parallel} = !{{!\"llvm.loop.parallel_accesses\", !{group}}}"
            ))
        }
        _ => None,
    }
}

/// The decorated module with about half of the promises that its runs keep.
pub fn strengthened(decorated: &Decorated, random: &mut Rng) -> String {
    let mut module = String::from_utf8_lossy(&decorated.text).into_owned();
    let loops = (0..MAX_LOOPS).flat_map(|number| [Promise::Loop(number, true), Promise::Loop(number, false)]);
    let mut node = FIRST_NODE;
    for promise in ATTRIBUTES.into_iter().chain(loops).filter(|_| random.bool()) {
        let mut edited = |is_wanted: &dyn Fn(&str) -> bool| {
            let (mut text, mut done) = (String::new(), 0);
            for body in scan::bodies(&module).filter(|body| is_wanted(&body.name)) {
                node += 4;
                text.extend([
                    &module[done..body.offset],
                    promising(&body, promise, node).as_deref().unwrap_or(body.text),
                ]);
                done = body.offset + body.text.len();
            }
            text + &module[done..]
        };
        let unharmed = with_program(&edited(&|_| true), |source| {
            decorated.observe(&source).filter(|it| it.has_runs()).map(|it| it.function().to_owned()).collect()
        });
        let unharmed: FxHashSet<String> = unharmed.unwrap_or_default();
        module = edited(&|function| unharmed.contains(function));
    }
    module
}
