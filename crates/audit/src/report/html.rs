//! The report as one page that needs nothing else. It has no script, and the template escapes all that it is given.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::{ChangeTag, TextDiff};

use super::drawing::draw;
use super::{Table, printable, summary};
use crate::finding::{FRONT_END, Finding, Report, View};
use crate::scan;
use backedge_toolchain::excerpt::excerpt;

const THE_HINT: &str = "!llvm.loop <the hint>";
const MAX_DIFF_LINES: usize = 300;
/// Lines further than this from the loop's header are left out of the comparison.
const MAX_COMPARED_LINES: usize = 2000;

pub fn html(report: &Report) -> String {
    let Table { kinds, rows } = Table::of(report);
    let first_of = |pass: &str| report.findings.iter().position(|finding| finding.pass == pass).unwrap_or(0);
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
                        tr { th { "Pass" } @for kind in &kinds { th title=(kind.summary()) { (kind.name()) } } }
                        @for (pass, counts) in &rows {
                            tr {
                                td { a href={ "#finding-" (first_of(pass) + 1) } { code { (pass) } } }
                                @for count in counts { td { (count) } }
                            }
                        }
                    }
                    p.aside { "In the graphs, the loop's blocks are blue and its back edges are thick." }
                }
                @for note in &report.notes { p.aside { (printable(note)) } }
                @for failure in &report.failures {
                    section { h2 { "Not audited: " (failure.file.display()) } pre { (failure.message) } }
                }
                @for (finding, number) in report.findings.iter().zip(1..) { (section(finding, number)) }
            }
        }
    };
    page.into_string()
}

fn section(finding: &Finding, number: usize) -> Markup {
    let (place, pass) = (&finding.place, &finding.pass);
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

/// The changes, or the function itself if there is nothing to compare it with.
fn comparison(before: Option<&View>, after: &View) -> Markup {
    let (old, new) = (comparable(before.unwrap_or(after)), comparable(after));
    let diff = TextDiff::from_lines(&old, &new);
    let mut lines: Vec<(Option<ChangeTag>, String)> = Vec::new();
    for hunk in diff.unified_diff().context_radius(4).iter_hunks() {
        lines.push((None, hunk.header().to_string()));
        lines.extend(
            hunk.iter_changes().map(|change| (Some(change.tag()), format!("{}{}", change.tag(), change.value()))),
        );
    }
    if lines.is_empty() {
        lines.extend(new.lines().map(|line| (Some(ChangeTag::Equal), line.into())));
    }
    let first_hint = lines.iter().position(|(tag, line)| *tag != Some(ChangeTag::Equal) && line.contains(THE_HINT));
    let start =
        first_hint.unwrap_or(0).saturating_sub(MAX_DIFF_LINES / 2).min(lines.len().saturating_sub(MAX_DIFF_LINES));
    html! {
        @if start > 0 { span.hunk { (start) " lines before these are left out" } }
        @for (tag, line) in lines.iter().skip(start).take(MAX_DIFF_LINES) {
            @match tag {
                None => span.hunk { (line) },
                Some(ChangeTag::Equal) => span { (line.trim_end()) " " },
                Some(ChangeTag::Delete) => del { (line.trim_end()) },
                Some(ChangeTag::Insert) => ins { (line.trim_end()) },
            }
        }
        @if lines.len() > start + MAX_DIFF_LINES {
            span.hunk { (lines.len() - start - MAX_DIFF_LINES) " more lines are left out" }
        }
    }
}

/// Without the numbers of nodes and the lists of predecessors, which change in every dump.
fn comparable(view: &View) -> String {
    let Some(body) = scan::bodies(&view.ir).next() else { return String::new() };
    let (mut lines, mut header_line) = (Vec::new(), 0);
    for block in body.blocks() {
        if Some(block.label) == view.header.as_deref() {
            header_line = lines.len();
        }
        let has_hint = view.carriers.iter().any(|carrier| carrier == block.label);
        lines.extend(body.text[block.range].lines().map(|line| match scan::label_of(line) {
            Some(label) => format!("{label}:\n"),
            None if has_hint => scan::without_numbers(line).replace("!llvm.loop !", THE_HINT) + "\n",
            None => scan::without_numbers(line) + "\n",
        }));
    }
    lines.into_iter().skip(header_line.saturating_sub(MAX_COMPARED_LINES)).take(2 * MAX_COMPARED_LINES).collect()
}
