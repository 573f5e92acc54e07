//! A bar chart of ratios, as SVG.

use std::fmt::Write;
use std::fs;
use std::path::Path;

const COLOURS: [&str; 3] = ["#1f6fb2", "#8fbde0", "#e0913a"];
const LEFT: usize = 140;

/// A name and three ratios.
pub type Row = (String, [f64; 3]);

/// Writes `docs/NAME.svg`, with three bars for each row and a line at one.
pub fn draw(name: &str, title: &str, legend: [&str; 3], rows: &[Row]) {
    let scale = 450.0 / rows.iter().flat_map(|row| row.1).fold(1.0, f64::max);
    let height = 60 + 46 * rows.len();
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" font-family="sans-serif" font-size="12">
<rect width="640" height="{height}" fill="white"/><text x="{LEFT}" y="18" font-weight="bold">{title}</text>
"#
    );
    for (index, (colour, label)) in COLOURS.iter().zip(legend).enumerate() {
        let x = LEFT + 90 * index;
        _ = writeln!(svg, r#"<rect x="{x}" y="28" width="10" height="10" fill="{colour}"/>"#);
        _ = writeln!(svg, r#"<text x="{}" y="37">{label}</text>"#, x + 14);
    }
    for (row, (name, ratios)) in rows.iter().enumerate() {
        let top = 52 + 46 * row;
        _ = writeln!(svg, r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#, LEFT - 8, top + 23);
        for (bar, (colour, ratio)) in COLOURS.iter().zip(ratios).enumerate() {
            let (y, width) = (top + 13 * bar, ratio * scale);
            _ = writeln!(svg, r#"<rect x="{LEFT}" y="{y}" width="{width:.0}" height="12" fill="{colour}"/>"#);
            _ = writeln!(svg, r#"<text x="{:.0}" y="{}">{ratio:.1}</text>"#, LEFT as f64 + 4.0 + width, y + 10);
        }
    }
    let line = LEFT as f64 + scale;
    _ = writeln!(svg, "<path d=\"M{line:.0} 48V{height}\" stroke=\"black\" stroke-dasharray=\"3\"/>\n</svg>");
    fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/{name}.svg")), svg).expect("it can be written");
}
