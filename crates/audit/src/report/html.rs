//! The report as one page that needs nothing else. It has no script, and the template escapes all that it is given.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::drawing::draw;
use super::{Table, gaps, printable, summary};
use crate::finding::{FRONT_END, Finding, Report, View};
use crate::scan;
use backedge_toolchain::excerpt::excerpt;

const THE_HINT: &str = "!llvm.loop <the hint>";
const CONTEXT_LINES: usize = 4;
const MAX_DIFF_LINES: usize = 300;
/// Lines further than this from the loop's header are left out of the comparison.
const MAX_COMPARED_LINES: usize = 2000;

pub fn html(report: &Report) -> String {
    let Table { columns, rows } = Table::of(report);
    let first_of = |pass: &str| report.findings.iter().position(|finding| finding.pass == pass);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "backedge audit" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                svg.definitions width="0" height="0" aria-hidden="true" {
                    marker #arrow markerWidth="9" markerHeight="8" refX="9" refY="4" markerUnits="userSpaceOnUse"
                        orient="auto-start-reverse" { polygon points="0 0, 9 4, 0 8" {} }
                }
                h1 { "backedge audit" }
                @for line in summary(report).lines() { p { (line.trim()) } }
                @if !rows.is_empty() {
                    table {
                        tr { th { "Pass" } @for (name, meaning) in &columns { th title=(meaning) { (name) } } }
                        @for (pass, counts) in &rows {
                            tr {
                                td { a href=[first_of(pass).map(|at| format!("#finding-{}", at + 1))] { code { (pass) } } }
                                @for count in counts { td { (count) } }
                            }
                        }
                    }
                }
                @if !report.findings.is_empty() {
                    p.aside {
                        "In the graphs, a loop's blocks are blue and its back edges are thick. A finding about a hint "
                        "shows only its own loop so. The faulting instruction and its block have a red frame."
                    }
                }
                @for note in &report.notes { p.aside { (printable(note)) } }
                @for failure in &report.failures {
                    section { h2 { "Not audited: " (failure.file.display()) } pre { (failure.message) } }
                }
                @for (finding, number) in report.findings.iter().zip(1..) { (section(finding, number, report.is_comparison)) }
                @if !report.gaps.is_empty() { section { h2 { "Not checked" } pre { (gaps(report)) } } }
            }
        }
    };
    page.into_string()
}

fn section(finding: &Finding, number: usize, is_comparison: bool) -> Markup {
    let (place, pass) = (&finding.place, if is_comparison { "the change" } else { &finding.pass });
    html! {
        section id={ "finding-" (number) } {
            h2 { (number) ". " (printable(&place.to_string())) " " span.kind { (finding.kind.name()) } }
            p { "In " code { (printable(&finding.function)) } ": " (finding.message) "." }
            @if let Some(excerpt) = excerpt(&place.file, place.line, place.column) { pre { (excerpt) } }
            @for note in &finding.notes { p.aside { "Note: " (printable(note)) } }
            div.evidence {
                @if let Some(before) = &finding.before {
                    figure { figcaption { "Before " (pass) } (draw(before)) }
                }
                @if let Some(after) = &finding.after {
                    figure {
                        figcaption {
                            @if finding.before.is_some() { "After " (pass) }
                            @else if pass == FRONT_END { "Before any pass" }
                            @else { "At the end of the pipeline" }
                        }
                        (draw(after))
                    }
                    figure.diff { figcaption { "The IR" } pre { (comparison(finding.before.as_ref(), after)) } }
                }
            }
        }
    }
}

/// A line of IR.
struct Line {
    shown: String,
    /// Without the numbers of nodes and the lists of predecessors, which change in every dump.
    compared: String,
    is_faulty: bool,
}

enum Row<'a> {
    Gap,
    Line(ChangeTag, &'a Line),
}

/// The changes and the faulting instruction, or the function itself if there is neither.
fn comparison(before: Option<&View>, after: &View) -> Markup {
    let (old, new) = (lines_of(before.unwrap_or(after)), lines_of(after));
    let [old_keys, new_keys] = [&old, &new].map(|lines| lines.iter().map(|it| &*it.compared).collect::<Vec<_>>());
    let changes = capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys);
    let changes = changes.iter().flat_map(|op| op.iter_changes(&old_keys, &new_keys));
    let all: Vec<(ChangeTag, &Line)> = changes
        .filter_map(|it| Some((it.tag(), it.new_index().map(|at| &new[at]).or(it.old_index().map(|at| &old[at]))?)))
        .collect();
    let matters = |&(tag, line): &(ChangeTag, &Line)| tag != ChangeTag::Equal || line.is_faulty;
    let (shows_all, mut rows) = (!all.iter().any(matters), Vec::new());
    for (index, &(tag, line)) in all.iter().enumerate() {
        let near = &all[index.saturating_sub(CONTEXT_LINES)..all.len().min(index + CONTEXT_LINES + 1)];
        if shows_all || near.iter().any(matters) {
            rows.push(Row::Line(tag, line));
        } else if !matches!(rows.last(), Some(Row::Gap)) {
            rows.push(Row::Gap);
        }
    }
    let is_focus = |row: &Row| match *row {
        Row::Line(tag, line) => line.is_faulty || (tag != ChangeTag::Equal && line.compared.contains(THE_HINT)),
        Row::Gap => false,
    };
    let focus = rows.iter().position(is_focus).unwrap_or(0);
    let start = focus.saturating_sub(MAX_DIFF_LINES / 2).min(rows.len().saturating_sub(MAX_DIFF_LINES));
    html! {
        @if start > 0 { span.hunk { (start) " lines before these are left out" } }
        @for row in rows.iter().skip(start).take(MAX_DIFF_LINES) {
            @match row {
                Row::Gap => span.hunk { "…" },
                Row::Line(ChangeTag::Equal, line) => span.fault[line.is_faulty] { " " (line.shown) },
                Row::Line(ChangeTag::Delete, line) => del { "-" (line.shown) },
                Row::Line(ChangeTag::Insert, line) => ins.fault[line.is_faulty] { "+" (line.shown) },
            }
        }
        @if rows.len() > start + MAX_DIFF_LINES {
            span.hunk { (rows.len() - start - MAX_DIFF_LINES) " more lines are left out" }
        }
    }
}

fn lines_of(view: &View) -> Vec<Line> {
    let Some(body) = scan::bodies(&view.ir).next() else { return Vec::new() };
    let faulty = view.fault.as_ref().and_then(|&(_, line)| body.text.lines().nth(line));
    let define = body.define_line();
    let mut lines = vec![Line { shown: define.into(), compared: scan::without_numbers(define), is_faulty: false }];
    let mut centre = 0;
    for block in body.blocks() {
        if Some(block.label) == view.header.as_deref().or(view.fault.as_ref().map(|(label, _)| &**label)) {
            centre = lines.len();
        }
        let has_hint = view.carriers.iter().any(|carrier| carrier == block.label);
        for line in body.text[block.range].lines() {
            let shown = match (scan::label_of(line), scan::attachment(line, "llvm.loop").filter(|_| has_hint)) {
                (Some(label), _) => format!("{label}:"),
                (None, Some((_, at))) => format!("{} {THE_HINT}{}", &line[..at.start], &line[at.end..]),
                (None, None) => line.into(),
            };
            let is_faulty = faulty.is_some_and(|faulty| std::ptr::eq(faulty, line));
            lines.push(Line { compared: scan::without_numbers(&shown), shown, is_faulty });
        }
    }
    lines.into_iter().skip(centre.saturating_sub(MAX_COMPARED_LINES)).take(2 * MAX_COMPARED_LINES).collect()
}
