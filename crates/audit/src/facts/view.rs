//! A function as a finding shows it: with its metadata written out, and its faulting instruction marked.

use backedge_interp::Place;

use super::changes::Printed;
use crate::finding::View;
use crate::scan;

/// Nodes that lie deeper than this, or that would make a line longer, keep their numbers.
const MAX_DEPTH: usize = 4;
const MAX_LINE_BYTES: usize = 400;

pub fn view(module: &str, function: &str, fault: Option<&Place>) -> Option<View> {
    let (body, printed) = (scan::bodies(module).find(|body| body.name == function)?, Printed::new(module));
    let fault = fault.filter(|place| place.function == function).and_then(|place| {
        let (blocks, label) = (body.blocks(), place.block.trim_start_matches('%'));
        let block = blocks.iter().find(|block| block.label == label).or(blocks.first())?;
        let bare = |line: &str| line.trim().split(", !").next().map(|it| it.replace(' ', ""));
        let start = place.instruction.lines().next().and_then(bare);
        let name = place.instruction.split_once(" = ").map(|(name, _)| format!("  {name} = "));
        let is_it = |line: &str| bare(line) == start || name.as_ref().is_some_and(|name| line.starts_with(name));
        let line = body.text[block.range.clone()].lines().position(is_it)?;
        Some((block.label.to_owned(), body.text[..block.range.start].matches('\n').count() + line))
    });
    let mut ir = String::new();
    for line in body.text.lines() {
        let start = ir.len();
        write_out(&printed, line, &mut Vec::new(), start + MAX_LINE_BYTES, &mut ir);
        ir.push('\n');
    }
    Some(View { ir: ir.into(), header: None, carriers: Vec::new(), fault })
}

/// Appends text with the contents of each tuple in place of its number. `open` are the nodes that it is inside.
fn write_out(printed: &Printed, text: &str, open: &mut Vec<u32>, limit: usize, out: &mut String) {
    for (index, piece) in text.split('!').enumerate() {
        let digits = &piece[..piece.bytes().take_while(u8::is_ascii_digit).count()];
        let node = digits.parse().ok().filter(|_| index > 0).and_then(|number| Some((number, printed.node(number)?)));
        let is_tuple = |contents: &str| contents.trim_start_matches("distinct ").starts_with("!{");
        match node.filter(|(_, contents)| is_tuple(contents) && open.len() < MAX_DEPTH && out.len() < limit) {
            Some((number, _)) if open.last() == Some(&number) => out.extend(["self", &piece[digits.len()..]]),
            Some((number, contents)) if !open.contains(&number) => {
                open.push(number);
                write_out(printed, contents, open, limit, out);
                open.pop();
                *out += &piece[digits.len()..];
            }
            _ => out.extend([if index > 0 { "!" } else { "" }, piece]),
        }
    }
}
