//! The shape of everything outside a JSON value: free text, markers, calls, and users' own rules.
//!
//! A tag lists each tool's call in full. Calls of one form are drawn as one row of phases, in which only the name and
//! the arguments differ by tool.

use maskscope_grammar::{Expr, ExprId, Machine, Role, TokenName};
use maskscope_serving::{Part, Place};
use maskscope_session::source::Source;
use maskscope_session::{text, thread};
use rustc_hash::FxHashMap;

use crate::NodeKind;
use crate::shape::{Content, Leaf, Piece, Shape};
use crate::values;

/// Past this depth a piece becomes a node to open, so that no grammar exhausts the stack.
const MAX_DEPTH: usize = 24;

pub(crate) fn of(source: &Source, expr: ExprId) -> Shape {
    with_arguments(Phases { source, around: Vec::new() }.piece(expr))
}

/// The parts of a piece that is itself drawn as one node.
pub(crate) fn inside(source: &Source, expr: ExprId) -> Shape {
    with_arguments(Phases { source, around: vec![expr] }.parts(expr))
}

struct Phases<'a> {
    source: &'a Source,
    around: Vec<ExprId>,
}

impl Phases<'_> {
    fn piece(&mut self, expr: ExprId) -> Shape {
        if let Some(leaf) = self.as_one_node(expr) {
            return Shape::Leaf(leaf);
        }
        self.around.push(expr);
        let shape = self.parts(expr);
        self.around.pop();
        shape
    }

    fn as_one_node(&self, expr: ExprId) -> Option<Leaf> {
        let (source, role) = (self.source, self.source.role(expr));
        let place = source.place(expr);
        let part = place.as_ref().map(|place| place.part);
        let is_inside_arguments =
            self.around.iter().any(|&outer| source.place(outer).is_some_and(|place| place.part == Part::Arguments));
        let leaf = match (role, source.grammar.expr(expr)) {
            _ if part == Some(Part::Arguments) && !is_inside_arguments => {
                let content = if role == Role::Group { Content::Parts(expr) } else { Content::Value(expr) };
                let tool = place.as_ref()?.tool?;
                Leaf::new(NodeKind::Tool, source.tool_name(tool), &values::describe_arguments(source, tool))
                    .holding(content)
            }
            (Role::Group, _) if source.property(expr).is_some() => {
                let kind = source.request.pointer(place.as_ref()?.pointer.as_ref()?).map(values::describe_schema);
                Leaf::new(NodeKind::Property, &source.property(expr)?, &kind?).holding(Content::Parts(expr))
            }
            _ if role == Role::Schema || thread::is_value(role) => {
                let label = match part {
                    _ if source.decision().json_fallback => "calls",
                    Some(Part::Arguments) => "value",
                    _ => Part::Answer.label(),
                };
                Leaf::new(NodeKind::Value, label, &values::describe(source, expr)).holding(Content::Value(expr))
            }
            (Role::Regex, _) => {
                let pattern = source.text(expr).unwrap_or_default();
                Leaf::new(NodeKind::Value, self.label(part, "regex"), pattern).holding(Content::States(expr))
            }
            (Role::Rule, Expr::Rule { name, .. }) => {
                Leaf::new(NodeKind::Value, name, "rule").holding(Content::Parts(expr))
            }
            (Role::FreeText, piece) if !self.has_trigger(expr, piece) => self.free_text(expr),
            _ if self.around.len() >= MAX_DEPTH || self.around.contains(&expr) => {
                Leaf::new(NodeKind::Value, "more", "").holding(Content::Parts(expr))
            }
            _ => return None,
        };
        Some(leaf.of(expr, place.and_then(|place| place.pointer)))
    }

    fn has_trigger(&self, expr: ExprId, piece: &Expr) -> bool {
        let is_scan = |child: &ExprId| {
            matches!(self.source.role(*child), Role::Trigger | Role::Tag | Role::FreeText | Role::Group)
        };
        matches!(piece, Expr::Machine(machine) if machine.states.iter().any(|state| !state.calls.is_empty()))
            || self.source.grammar.children(expr).iter().any(is_scan)
    }

    /// A user's own tag has no named parts.
    fn label(&self, part: Option<Part>, otherwise: &'static str) -> &'static str {
        part.filter(|part| !matches!(part, Part::Answer | Part::Arguments)).map_or(otherwise, Part::label)
    }

    fn free_text(&self, expr: ExprId) -> Leaf {
        let part = self.source.place(expr).map(|place| place.part).filter(|&part| part == Part::Reasoning);
        let excluded = self.source.value(expr).and_then(|format| format["excludes"].as_array()).map_or(0, Vec::len);
        let detail = if excluded == 0 {
            "anything".into()
        } else {
            format!("all but {}", text::count(excluded as u64, "string"))
        };
        Leaf::new(NodeKind::FreeText, self.label(part, "free text"), &detail)
    }

    fn parts(&mut self, expr: ExprId) -> Shape {
        let source = self.source;
        let plain = |label, detail: &str| {
            Shape::Leaf(Leaf::new(NodeKind::Value, label, detail).of(expr, source.request_pointer(expr)))
        };
        match source.grammar.expr(expr) {
            Expr::Literal(bytes) => self.literal(expr, bytes),
            Expr::Class(class) => plain("character", &text::character_class(class)),
            Expr::Token(set) => {
                let name = |name: &TokenName| match name {
                    TokenName::Id(id) => format!("#{id}"),
                    TokenName::Text(text) => text.to_string(),
                };
                let names = set.tokens.iter().map(name).collect::<Vec<_>>().join(" ");
                plain(if set.negated { "any token but" } else { "token" }, &names)
            }
            Expr::Sequence(parts) => sequence(parts.iter().map(|&part| self.piece(part)).collect()),
            Expr::Choice(parts) => merged(parts.iter().map(|&part| self.piece(part)).collect()),
            Expr::Repeat { max: Some(0), .. } => Shape::EMPTY,
            Expr::Repeat { body, min, max } => {
                let body = self.piece(*body);
                let once_or_more = if *max == Some(1) { body } else { body.repeated(None) };
                let times = match (*min, *max) {
                    (0 | 1, None | Some(1)) => None,
                    (min, None) => Some(format!("{min} times or more")),
                    (min, Some(max)) if min == max => Some(format!("{min} times")),
                    (min, Some(max)) => Some(format!("{min} to {max} times")),
                };
                let counted = match times {
                    Some(times) => Shape::Leaf(Leaf {
                        starts_open: true,
                        ..Leaf::new(NodeKind::Value, &times, "").around(once_or_more)
                    }),
                    None => once_or_more,
                };
                if *min == 0 { counted.optional() } else { counted }
            }
            Expr::Rule { body, .. } => self.piece(*body),
            Expr::Machine(machine) => self.scan(expr, machine),
        }
    }

    /// Free text, and the calls that its triggers start.
    fn scan(&mut self, expr: ExprId, machine: &Machine) -> Shape {
        let calls = self.source.grammar.children(expr);
        let mut text = self.free_text(expr);
        text.pieces.push(Piece { expr, bytes: Some(0..machine.states.len()) });
        let calls = merged(calls.into_iter().map(|call| self.piece(call)).collect());
        let mut returns =
            machine.states.iter().flat_map(|state| &state.calls).map(|&(_, next)| &machine.states[next as usize]);
        let loops = returns.any(|state| !state.bytes.is_empty());
        if calls == Shape::Choice(Vec::new()) {
            return Shape::Leaf(text);
        }
        let once = Shape::sequence([Shape::Leaf(text), calls]);
        Shape::Leavable(Box::new(if loops { once.repeated(None) } else { once }))
    }

    /// One node for each named part. What a trigger has already read is drawn too.
    fn literal(&self, expr: ExprId, bytes: &[u8]) -> Shape {
        let source = self.source;
        let role = source.role(expr);
        let whole = source.text(expr).filter(|text| role == Role::Begin && text.as_bytes().ends_with(bytes));
        let whole = whole.map_or(bytes, str::as_bytes);
        let read = whole.len() - bytes.len();
        let pointer = source.grammar.pointer(expr).unwrap_or_default();
        let mut leaves: Vec<Leaf> = Vec::new();
        for (range, Place { part, pointer, .. }) in source.decision().anchors.parts(&pointer) {
            let Some(text) = whole.get(range.clone()) else { continue };
            let piece = Piece { expr, bytes: Some(range.start.saturating_sub(read)..range.end.saturating_sub(read)) };
            match leaves.last_mut().filter(|last| last.label == part.label()) {
                Some(last) => {
                    last.detail += &text::one_line(text);
                    last.pieces.push(piece);
                }
                None => {
                    let leaf = Leaf::new(NodeKind::Marker, part.label(), &text::one_line(text));
                    leaves.push(Leaf { pointer: pointer.clone(), pieces: vec![piece], ..leaf });
                }
            }
        }
        if leaves.is_empty() && !whole.is_empty() {
            let label = match role {
                Role::Begin => "begin",
                Role::End => "end",
                Role::Separator => "separator",
                _ => "text",
            };
            leaves.push(
                Leaf::new(NodeKind::Marker, label, &text::one_line(whole)).of(expr, source.request_pointer(expr)),
            );
        }
        Shape::sequence(leaves.into_iter().map(Shape::Leaf))
    }
}

/// Draws `X (separator X)*` as one loop.
fn sequence(parts: Vec<Shape>) -> Shape {
    let mut row: Vec<Shape> = Vec::new();
    for part in parts {
        let again = match &part {
            Shape::Choice(branches) => match &branches[..] {
                [Shape::Loop { body, back: None }, empty] if *empty == Shape::EMPTY => body.clone().into_sequence(),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        match (1..=again.len().min(row.len())).rfind(|&length| row.ends_with(&again[again.len() - length..])) {
            Some(length) => {
                let body = Shape::sequence(row.split_off(row.len() - length));
                row.push(body.repeated(Some(Shape::sequence(again[..again.len() - length].to_vec()))));
            }
            None => row.extend(part.into_sequence()),
        }
    }
    Shape::sequence(row)
}

/// A choice in which calls of one form share a row.
fn merged(branches: Vec<Shape>) -> Shape {
    let Shape::Choice(branches) = Shape::choice(branches.clone()) else { return Shape::choice(branches) };
    let mut forms: Vec<Vec<Shape>> = Vec::new();
    let mut known = FxHashMap::default();
    for branch in branches {
        let is_call = branch.leaves().iter().any(|leaf| leaf.label == Part::ToolName.label())
            && matches!(branch, Shape::Sequence(_));
        let index = if is_call { *known.entry(form(&branch)).or_insert(forms.len()) } else { forms.len() };
        forms.resize_with(forms.len().max(index + 1), Vec::new);
        forms[index].push(branch);
    }
    Shape::choice(forms.into_iter().map(overlay))
}

/// What two shapes must share to be drawn as one.
fn form(shape: &Shape) -> String {
    let each = |parts: &[Shape]| parts.iter().map(form).collect::<Vec<_>>().join(",");
    match shape {
        Shape::Leaf(leaf) if leaf.kind == NodeKind::Tool => "tool".into(),
        Shape::Leaf(leaf) => format!("{:?}", leaf.label),
        Shape::Leavable(shape) => format!("<{}>", form(shape)),
        Shape::Sequence(parts) => format!("({})", each(parts)),
        Shape::Choice(parts) => format!("[{}]", each(parts)),
        Shape::Loop { body, back } => format!("{{{};{}}}", form(body), back.as_deref().map(form).unwrap_or_default()),
    }
}

/// Draws shapes of one form on top of each other.
fn overlay(mut shapes: Vec<Shape>) -> Shape {
    if shapes.len() == 1 {
        return shapes.remove(0);
    }
    let (mut leaves, mut columns, model) = (Vec::new(), Vec::<Vec<Shape>>::new(), shapes[0].clone());
    for shape in shapes {
        let parts = match shape {
            Shape::Leaf(leaf) => {
                leaves.push(leaf);
                continue;
            }
            Shape::Sequence(parts) | Shape::Choice(parts) => parts,
            Shape::Leavable(shape) => vec![*shape],
            Shape::Loop { body, back } => [body].into_iter().chain(back).map(|part| *part).collect(),
        };
        columns.resize_with(parts.len(), Vec::new);
        columns.iter_mut().zip(parts).for_each(|(column, part)| column.push(part));
    }
    let mut parts = columns.into_iter().map(overlay);
    match model {
        Shape::Leaf(_) => variants(leaves),
        Shape::Leavable(_) => Shape::Leavable(Box::new(Shape::sequence(parts))),
        Shape::Sequence(_) => Shape::Sequence(parts.collect()),
        Shape::Choice(_) => Shape::Choice(parts.collect()),
        Shape::Loop { .. } => parts.next().unwrap_or(Shape::EMPTY).repeated(parts.next()),
    }
}

/// One node for the ways in which a phase can be written.
fn variants(leaves: Vec<Leaf>) -> Shape {
    let mut distinct: Vec<Leaf> = Vec::new();
    let mut known = FxHashMap::default();
    for leaf in leaves {
        let index =
            *known.entry((leaf.label.clone(), leaf.detail.clone(), leaf.pointer.clone())).or_insert(distinct.len());
        match distinct.get_mut(index) {
            Some(same) => same.pieces.extend(leaf.pieces),
            None => distinct.push(leaf),
        }
    }
    let (first, count) = (distinct[0].clone(), distinct.len());
    let choice = Shape::choice(distinct.into_iter().map(Shape::Leaf));
    if count == 1 || first.kind == NodeKind::Tool {
        return choice;
    }
    let (detail, pointer) = match first.label == Part::ToolName.label() {
        true => (format!("one of {count}"), Some("/tools".to_owned())),
        false => (format!("{} +{}", text::shorten(&first.detail, 28), count - 1), None),
    };
    Shape::Leaf(Leaf { pointer, ..Leaf::new(first.kind, &first.label, &detail).around(choice) })
}

/// Puts the tools, wherever they stand side by side, inside one phase.
fn with_arguments(shape: Shape) -> Shape {
    let is_tool = |shape: &Shape| matches!(shape, Shape::Leaf(leaf) if leaf.kind == NodeKind::Tool);
    let label = Part::Arguments.label();
    match shape {
        Shape::Leaf(tool) if tool.kind == NodeKind::Tool => Shape::Leaf(Leaf { label: label.into(), ..tool }),
        Shape::Choice(ref tools) if !tools.is_empty() && tools.iter().all(is_tool) => {
            let phase = Leaf::new(NodeKind::Value, label, &text::count(tools.len() as u64, "tool"));
            Shape::Leaf(Leaf { pointer: Some("/tools".into()), ..phase.around(shape) })
        }
        Shape::Leaf(_) => shape,
        Shape::Sequence(parts) => Shape::Sequence(parts.into_iter().map(with_arguments).collect()),
        Shape::Choice(parts) => Shape::Choice(parts.into_iter().map(with_arguments).collect()),
        Shape::Loop { body, back } => with_arguments(*body).repeated(back.map(|back| *back)),
        Shape::Leavable(shape) => Shape::Leavable(Box::new(with_arguments(*shape))),
    }
}
