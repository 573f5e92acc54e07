//! Functions, blocks and branches in IR as LLVM prints it.
//!
//! This goes by lines and not through the reader, because LLVM's dumps are functions without their modules, and because
//! a vendor's IR may hold instructions and attributes that the reader does not know.

use std::ops::Range;

/// The definition of a function.
pub struct Body<'t> {
    /// Without the `@` and without quotes.
    pub name: String,
    /// From `define` to the closing brace.
    pub text: &'t str,
    /// Where that starts in the text that was scanned.
    pub offset: usize,
}

pub struct Block<'t> {
    /// As it is written after `%`. Empty for an entry block without a label.
    pub label: &'t str,
    /// In the body's text, from the label to the end of the terminator.
    pub range: Range<usize>,
    pub targets: Vec<&'t str>,
    /// The last line of the terminator, which holds its attachments.
    pub last_line: &'t str,
}

pub fn bodies(text: &str) -> impl Iterator<Item = Body<'_>> {
    let starts = memchr::memmem::find_iter(text.as_bytes(), "\ndefine ").map(|at| at + 1);
    text.starts_with("define ").then_some(0).into_iter().chain(starts).filter_map(|offset| {
        let rest = &text[offset..];
        let text = &rest[..memchr::memmem::find(rest.as_bytes(), b"\n}")? + 2];
        Some(Body { name: unquote(leading_name(text.split_once('@')?.1)), text, offset })
    })
}

impl<'t> Body<'t> {
    /// The name as it is written after `@`.
    pub fn symbol(&self) -> &'t str {
        leading_name(self.text.split_once('@').unwrap_or_default().1)
    }

    pub fn define_line(&self) -> &'t str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn blocks(&self) -> Vec<Block<'t>> {
        let (mut blocks, mut start) = (Vec::<Block>::new(), 0);
        for end in memchr::memchr_iter(b'\n', self.text.as_bytes()) {
            let (line, range) = (&self.text[start..end], start..end);
            start = end + 1;
            let is_instruction = line.starts_with([' ', '\t']);
            match label_of(line) {
                Some(label) => blocks.push(Block { label, range, targets: Vec::new(), last_line: "" }),
                None if !is_instruction => {}
                None => match blocks.last_mut() {
                    Some(block) => (block.range.end, block.last_line) = (end, line),
                    None => blocks.push(Block { label: "", range, targets: Vec::new(), last_line: line }),
                },
            }
        }
        let finder = memchr::memmem::Finder::new("label %");
        for block in &mut blocks {
            let text = &self.text[block.range.clone()];
            block.targets.extend(finder.find_iter(text.as_bytes()).map(|at| leading_name(&text[at + 7..])));
        }
        blocks
    }
}

pub fn label_of(line: &str) -> Option<&str> {
    let name = leading_name(line);
    (!name.is_empty() && line[name.len()..].starts_with(':')).then_some(name)
}

/// The name that the text starts with, with its quotes if it has any.
pub fn leading_name(text: &str) -> &str {
    let length = match text.strip_prefix('"') {
        Some(rest) => rest.find('"').map_or(0, |end| end + 2),
        None => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(byte)).count(),
    };
    &text[..length]
}

/// What follows each `@`, as it is written. A quoted name may itself hold one, as MSVC's do.
pub fn globals_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').map(|(at, _)| leading_name(&text[at + 1..]))
}

pub fn unquote(name: &str) -> String {
    String::from_utf8_lossy(&backedge_text::unescape(name.trim_matches('"').as_bytes())).into_owned()
}

/// The number of the node that a line attaches as `!kind`, and where ` !kind !number` stands.
pub fn attachment(line: &str, kind: &str) -> Option<(u32, Range<usize>)> {
    let after_strings = memchr::memrchr(b'"', line.as_bytes()).unwrap_or(0);
    memchr::memchr_iter(b'!', &line.as_bytes()[after_strings..]).find_map(|at| {
        let start = after_strings + at;
        let rest = line[start + 1..].strip_prefix(kind)?.strip_prefix(" !")?;
        let digits = leading_name(rest);
        Some((digits.parse().ok()?, start.checked_sub(1)?..line.len() - rest.len() + digits.len()))
    })
}

/// The text without the numbers of metadata and attributes, which differ from dump to dump.
pub fn without_numbers(text: &str) -> String {
    let pieces = text.split_inclusive(['!', '#']).enumerate();
    pieces.map(|(index, piece)| piece.trim_start_matches(|it: char| index > 0 && it.is_ascii_digit())).collect()
}

/// The number and the contents of the node that a line defines.
pub fn node_definition(line: &str) -> Option<(u32, &str)> {
    let (number, contents) = line.strip_prefix('!')?.split_once(" = ")?;
    Some((number.parse().ok()?, contents))
}

/// The operands of a tuple such as `distinct !{!0, !"a, b", i32 4}`.
pub fn tuple_operands(contents: &str) -> Option<Vec<&str>> {
    let inside = contents.trim_start_matches("distinct ").strip_prefix("!{")?.strip_suffix('}')?;
    let (mut quoted, mut depth) = (false, 0);
    let is_separator = |character| {
        match character {
            '"' => quoted = !quoted,
            '(' | '{' | '[' | '<' if !quoted => depth += 1,
            ')' | '}' | ']' | '>' if !quoted => depth -= 1,
            _ => {}
        }
        character == ',' && !quoted && depth == 0
    };
    Some(inside.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty()).collect())
}

/// The number in `!7`.
pub fn node_number(operand: &str) -> Option<u32> {
    operand.strip_prefix('!')?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_blocks_behind_quotes_and_terminators_of_several_lines() {
        let text = "; x\ndefine void @\"a\\22 b\"() {\n  switch i8 0, label %\"x: y\" [\n    i8 1, label %2\n  ], \
                    !llvm.loop !12\n\n\"x: y\":  ; preds\n  ret void\n\n2:\n  ret void\n}\n";
        let body = bodies(text).next().unwrap();
        let blocks = body.blocks();
        assert_eq!(body.name, "a\" b");
        assert_eq!(blocks.iter().map(|block| block.label).collect::<Vec<_>>(), ["", "\"x: y\"", "2"]);
        assert_eq!(blocks[0].targets, ["\"x: y\"", "2"]);
        assert_eq!(attachment(blocks[0].last_line, "llvm.loop"), Some((12, 4..19)));
    }

    #[test]
    fn strings_are_not_taken_for_syntax() {
        assert_eq!(attachment("  call void asm \"!dbg !1\", \"\"()", "dbg"), None);
        assert_eq!(tuple_operands("distinct !{!0, !\"a, (\", i32 4}").unwrap(), ["!0", "!\"a, (\"", "i32 4"]);
    }
}
