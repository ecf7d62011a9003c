//! A graph as a file: SVG as it is laid out here, or DOT for Graphviz to lay out.

use std::fmt::Write;

use crate::{Graph, Node, NodeKind, Rect};

const STYLE: &str = "text{font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1b2230;white-space:pre}\
.label{font-weight:600}.detail,.bytes{fill:#4b5565}.edge{fill:none;stroke:#7c8698;stroke-width:1.25;marker-end:url(#arrow)}\
rect{fill:#f4f5f7;stroke:#7c8698}.free_text{stroke-dasharray:4 3;fill:#fff}.tool{fill:#e8effd}.property{fill:#e9f6ee}\
.value{fill:#fdf5e3}.open{fill-opacity:.4}.start,.end{fill:#1b2230}.accepting_state{stroke:#1b2230;stroke-width:3}";

impl Graph {
    /// A picture that stands alone.
    pub fn to_svg(&self) -> String {
        let Graph { width, height, .. } = self;
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
             <title>Automaton</title>\n<style>{STYLE}</style>\n\
             <marker id=\"arrow\" viewBox=\"0 0 6 6\" refX=\"6\" refY=\"3\" markerWidth=\"5\" markerHeight=\"5\" orient=\"auto\">\
             <path d=\"M0 0L6 3L0 6z\" fill=\"#7c8698\"/></marker>\n<path d=\"M0 0H{width}V{height}H0z\" fill=\"#fff\"/>\n"
        );
        for node in &self.nodes {
            svg += &svg_node(node);
        }
        for edge in &self.edges {
            let _ = writeln!(svg, "<path class=\"edge\" d=\"{}\"/>", edge.path);
            svg += &svg_text("bytes", edge.label_at, &edge.label);
        }
        svg + "</svg>\n"
    }

    /// Open nodes become clusters.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from(
            "digraph automaton {\n  rankdir=LR;\n  graph [fontname=monospace, style=rounded];\n  \
             node [fontname=monospace, shape=box, style=rounded];\n  edge [fontname=monospace];\n",
        );
        self.write_dot_nodes(&mut dot, None, 1);
        for edge in &self.edges {
            // An edge outside a cluster leaves by its way out; one inside it starts at its way in.
            let is_inside = |outer: usize, other: usize| self.nodes[other].parent == Some(outer);
            let (from_open, to_open) =
                (self.nodes[edge.from].open == Some(true), self.nodes[edge.to].open == Some(true));
            let from = if from_open && !is_inside(edge.from, edge.to) { "out" } else { "" };
            let to = if to_open && is_inside(edge.to, edge.from) { "out" } else { "" };
            let label =
                if edge.label.is_empty() { String::new() } else { format!(" [label=\"{}\"]", dot_text(&edge.label)) };
            let _ = writeln!(dot, "  n{}{from} -> n{}{to}{label};", edge.from, edge.to);
        }
        dot + "}\n"
    }

    fn write_dot_nodes(&self, dot: &mut String, parent: Option<usize>, level: usize) {
        let indent = "  ".repeat(level);
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.parent == parent) {
            let lines = [&node.label, &node.detail].map(|line| dot_text(line));
            let label = if node.detail.is_empty() { lines[0].clone() } else { lines.join("\\n") };
            if node.open == Some(true) {
                let _ = writeln!(dot, "{indent}subgraph cluster_{index} {{\n{indent}  label=\"{label}\";");
                let _ = writeln!(dot, "{indent}  n{index} [shape=point];\n{indent}  n{index}out [shape=point];");
                self.write_dot_nodes(dot, Some(index), level + 1);
                let _ = writeln!(dot, "{indent}}}");
                continue;
            }
            let shape = match node.kind {
                NodeKind::Start | NodeKind::State => ", shape=circle",
                NodeKind::End | NodeKind::AcceptingState => ", shape=doublecircle",
                _ => "",
            };
            let _ = writeln!(dot, "{indent}n{index} [label=\"{label}\"{shape}];");
        }
    }
}

fn svg_node(node: &Node) -> String {
    let Rect { x, y, width, height } = node.rect;
    let class = format!("{}{}", node.kind.name(), if node.open == Some(true) { " open" } else { "" });
    let shape = format!(
        "<rect class=\"{class}\" x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"{}\"/>\n",
        node.corner_radius()
    );
    let texts = [("label", node.label_at(), &node.label), ("detail", node.detail_at(), &node.detail)];
    texts
        .into_iter()
        .filter_map(|(class, at, text)| Some(svg_text(class, at?, text)))
        .fold(shape, |svg, text| svg + &text)
}

fn svg_text(class: &str, (x, y): (f32, f32), text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text class=\"{class}\" x=\"{x}\" y=\"{y}\">{text}</text>\n")
}

/// Graphviz reads entities in plain labels too.
fn dot_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
