//! A function's control-flow graph as SVG, with a finding's loop and hint marked.

use std::collections::VecDeque;

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use crate::finding::View;
use crate::graph::Graph;
use crate::scan;

/// Of a larger function, the blocks nearest to the loop's back edges and to the hint are drawn.
const MAX_BLOCKS: usize = 24;
const MAX_LABEL_CHARACTERS: usize = 26;
/// Of the page's monospaced font, in pixels.
const CHARACTER_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 15.0;
const MARGIN: f64 = 12.0;

pub fn draw(view: &View) -> Markup {
    let Some(graph) = scan::bodies(&view.ir).next().map(|body| Graph::of(&body)) else { return html! {} };
    let cycle = graph.cycles.iter().rposition(|cycle| Some(&graph.blocks[cycle.header].label) == view.header.as_ref());
    let latches = cycle.map_or(&[][..], |cycle| &graph.cycles[cycle].latches);
    let has_hint = |block: usize| view.carriers.contains(&graph.blocks[block].label);
    let header = cycle.map(|cycle| graph.cycles[cycle].header);
    let is_faulty = |block: usize| view.fault.as_ref().is_some_and(|(label, _)| *label == graph.blocks[block].label);
    let marked = (0..graph.blocks.len()).filter(|&it| has_hint(it) || is_faulty(it));
    let centre = header.into_iter().chain(marked).chain(latches.iter().copied());
    // A finding that is about no hint shows all loops alike.
    let shows_all_loops = view.header.is_none() && view.carriers.is_empty();
    let shown = nearest(&graph, centre.collect());

    let mut visual = VisualGraph::new(Orientation::TopToBottom);
    let mut handles = vec![None; graph.blocks.len()];
    for &block in &shown {
        let closes_a_loop = graph.cycles.iter().any(|cycle| cycle.latches.contains(&block));
        let (note, class) = match (has_hint(block), latches.contains(&block)) {
            _ if is_faulty(block) => ("the fault", "fault"),
            (true, _) if closes_a_loop => ("has the hint", "hint"),
            (true, _) => ("stranded hint", "stranded"),
            (false, true) => ("latch without it", "bare"),
            (false, false) => ("", ""),
        };
        let label = Some(graph.blocks[block].label.as_str()).filter(|label| !label.is_empty()).unwrap_or("entry");
        let text = format!("{}\n{note}", label.chars().take(MAX_LABEL_CHARACTERS).collect::<String>());
        let width = text.lines().map(|line| line.chars().count()).max().unwrap_or(0) as f64 * CHARACTER_WIDTH;
        let size = Point::new(width + MARGIN, text.lines().count() as f64 * LINE_HEIGHT + MARGIN);
        let mut element =
            Element::create(ShapeKind::new_box(&text), StyleAttr::simple(), Orientation::TopToBottom, size);
        element.pos = Position::new(Point::zero(), size, Point::zero(), Point::new(30.0, 26.0));
        let is_inside = cycle.is_some_and(|cycle| graph.contains(cycle, block))
            || (shows_all_loops && graph.blocks[block].cycle.is_some());
        element.properties = Some(format!("{} {class}", if is_inside { "inside" } else { "" }));
        handles[block] = Some(visual.add_node(element));
    }
    let mut edges: Vec<(usize, usize)> =
        shown.iter().flat_map(|&from| graph.blocks[from].successors.iter().map(move |&to| (from, to))).collect();
    let is_back_edge =
        |&(from, to): &(usize, usize)| graph.cycles.iter().any(|it| it.header == to && it.latches.contains(&from));
    // The library turns round whichever edge closes a cycle, so back edges come last.
    edges.sort_by_key(|edge| (is_back_edge(edge), *edge));
    edges.dedup();
    let mut detours = Vec::new();
    for &(from, to) in &edges {
        let is_own = Some(to) == header && latches.contains(&from);
        let class = if is_own || (shows_all_loops && is_back_edge(&(from, to))) { "back" } else { "" };
        // The library would draw these over the edge that comes the other way.
        let needs_detour = is_back_edge(&(from, to)) && edges.contains(&(to, from));
        match handles[from].zip(handles[to]) {
            Some(ends) if needs_detour => detours.push((ends, class)),
            Some((from, to)) => visual.add_edge(Arrow::simple_with_properties("", class), from, to),
            None => {}
        }
    }
    let mut canvas = Canvas::default();
    visual.do_it(false, false, false, &mut canvas);
    for ((from, to), class) in detours {
        let side = |node, down: f64| Point::new(visual.pos(node).left(false), visual.pos(node).center().y + down);
        let (start, end) = (side(from, 6.0), side(to, -6.0));
        let bend = start.x.min(end.x) - 2.5 * MARGIN;
        let path = [(start, Point::new(bend, start.y + MARGIN)), (Point::new(bend, end.y - MARGIN), end)];
        canvas.draw_arrow(&path, false, (false, true), &StyleAttr::simple(), Some(class.into()), "");
    }
    let [left, top, right, bottom] = canvas.bounds.unwrap_or_default();
    let (width, height) = (right - left + 2.0 * MARGIN, bottom - top + 2.0 * MARGIN);
    html! {
        svg role="img" aria-label="Control-flow graph" width=(format!("{width:.0}"))
            viewBox=(format!("{:.0} {:.0} {width:.0} {height:.0}", left - MARGIN, top - MARGIN)) {
            @for shape in canvas.shapes { (shape) }
        }
        @if shown.len() < graph.blocks.len() {
            p.aside { "The nearest " (shown.len()) " of " (graph.blocks.len()) " blocks." }
        }
    }
}

/// The blocks that are fewest edges away from `centre`, in the function's order.
fn nearest(graph: &Graph, centre: Vec<usize>) -> Vec<usize> {
    let mut neighbours: Vec<Vec<usize>> = graph.blocks.iter().map(|block| block.successors.clone()).collect();
    for (from, block) in graph.blocks.iter().enumerate() {
        block.successors.iter().for_each(|&to| neighbours[to].push(from));
    }
    let (mut found, mut pending) = (Vec::new(), VecDeque::from(if centre.is_empty() { vec![0] } else { centre }));
    while let Some(block) = pending.pop_front().filter(|_| found.len() < MAX_BLOCKS) {
        if !found.contains(&block) {
            found.push(block);
            pending.extend(&neighbours[block]);
        }
    }
    found.sort_unstable();
    found
}

/// Takes the library's geometry. Its own SVG is a whole document, with ids and styles that would clash in a page.
#[derive(Default)]
struct Canvas {
    shapes: Vec<Markup>,
    /// Left, top, right and bottom.
    bounds: Option<[f64; 4]>,
}

impl Canvas {
    /// A point's coordinates, with room made for it.
    fn place(&mut self, Point { x, y }: Point) -> String {
        let [left, top, right, bottom] = self.bounds.unwrap_or([x, y, x, y]);
        self.bounds = Some([left.min(x), top.min(y), right.max(x), bottom.max(y)]);
        format!("{x:.0} {y:.0}")
    }
}

impl RenderBackend for Canvas {
    fn draw_rect(&mut self, corner: Point, size: Point, _: &StyleAttr, class: Option<String>, _: Option<ClipHandle>) {
        self.place(corner);
        self.place(corner.add(size));
        let [x, y, width, height] = [corner.x, corner.y, size.x, size.y].map(f64::round);
        self.shapes.push(html! { rect class=[class] x=(x) y=(y) width=(width) height=(height) rx="4" {} });
    }

    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        let top = centre.y - (text.lines().count() as f64 - 1.0) * LINE_HEIGHT / 2.0;
        self.shapes.push(html! {
            @for (index, line) in text.lines().enumerate() {
                text.note[index > 0] x=(centre.x.round()) y=((top + index as f64 * LINE_HEIGHT).round()) { (line) }
            }
        });
    }

    /// The first pair is a point and the control point after it; in each other pair the control point comes first.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        class: Option<String>,
        _: &str,
    ) {
        let mut commands = String::new();
        for (index, &(first, second)) in path.iter().enumerate() {
            let (first, second) = (self.place(first), self.place(second));
            commands += &match index {
                0 => format!("M{first}C{second}"),
                1 => format!(" {first} {second}"),
                _ => format!("S{first} {second}"),
            };
        }
        let [start, end] = [heads.0, heads.1].map(|has_head| has_head.then_some("url(#arrow)"));
        self.shapes.push(html! { path class=[class] d=(commands) marker-start=[start] marker-end=[end] {} });
    }

    // Boxes and arrows need none of these.
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
