//! XGrammar's dialect of Lark. There is no lexer: a terminal is only a rule inside which nothing is ignored.

mod common;
mod dispatch;
mod syntax;
mod terminals;
mod tree;

use rustc_hash::FxHashMap;

use self::tree::{Definition, Document, Node, Shape};
use crate::builder::{Builder, EMPTY, PART};
use crate::dialect::Dialect;
use crate::ebnf::Attributes;
use crate::error::{Failure, Fault};
use crate::expr::ExprId;
use crate::origin::{Place, Role};
use crate::regex::automaton::{self, Flags};
use crate::regex::expanded;
use crate::{ebnf, schema};

struct Compiler<'d, 'b> {
    builder: &'b mut Builder,
    place: Place,
    rules: FxHashMap<&'d str, (ExprId, &'d Definition<'d>)>,
    /// Any amount of what is ignored.
    skip: Option<ExprId>,
}

/// What a node is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Rule,
    /// A rule that is matched as one lexeme.
    Lexeme,
    Terminal,
}

pub(crate) fn compile(builder: &mut Builder, text: &str, place: Place) -> Result<ExprId, Failure> {
    builder.unchecked_before(Dialect::V0_2_9, "Lark", place);
    syntax::parse(text)
        .and_then(|document| write(builder, &document, place))
        .map_err(|fault| builder.error(place, fault))
}

fn write(builder: &mut Builder, document: &Document, place: Place) -> Result<ExprId, Fault> {
    let mut compiler = Compiler { builder, place, rules: FxHashMap::default(), skip: None };
    for definition in &document.definitions {
        let origin = compiler.builder.places.within(place, definition.span.clone()).with(Role::Rule);
        let rule = compiler.builder.declare(definition.name, origin);
        if compiler.rules.insert(definition.name, (rule, definition)).is_some() {
            return Err(Fault::at(definition.span.start, format!("`{}` is defined twice", definition.name)));
        }
    }
    let &(start, first) = compiler.rules.get("start").ok_or_else(|| Fault::at(0, "there is no rule named `start`"))?;
    compiler.check_terminals(document)?;
    if !document.ignored.is_empty() {
        let ignored = compiler.all(&document.ignored, Within::Terminal)?;
        let ignored = compiler.builder.either(ignored);
        compiler.skip = Some(compiler.builder.repeat(ignored, 0, None, Role::Whitespace.anywhere()));
    }
    compiler.define_all(document)?;
    let before = compiler.skip.filter(|_| document.initial_skip);
    let after = compiler.skip.filter(|_| first.is_lexeme());
    Ok(builder.join(before.into_iter().chain([start]).chain(after).collect()))
}

impl<'d> Compiler<'d, '_> {
    fn define_all(&mut self, document: &'d Document<'d>) -> Result<(), Fault> {
        let mut restricted = Vec::new();
        for definition in &document.definitions {
            let rule = self.rules[definition.name].0;
            let body = match self.dispatch(definition)? {
                Some(scan) => scan,
                None => {
                    restricted.push((rule, definition.attributes));
                    self.plain_body(definition)?
                }
            };
            self.builder.define(rule, body);
        }
        Attributes::apply_all(self.builder, self.rules["start"].0, restricted)
    }

    fn plain_body(&mut self, definition: &Definition) -> Result<ExprId, Fault> {
        if definition.suffix.is_some() && ignores_case(&definition.body) {
            return Err(Fault::at(definition.span.start, "a regex cannot have the flag `i` beside `stop` or `suffix`"));
        }
        let within = match (definition.is_terminal(), definition.is_lexeme()) {
            (true, _) => Within::Terminal,
            (_, true) => Within::Lexeme,
            _ => Within::Rule,
        };
        let mut parts = vec![self.node(&definition.body, within)?];
        parts.extend(self.all(definition.suffix.as_slice(), Within::Terminal)?);
        Ok(self.builder.join(parts))
    }

    /// Refuses a terminal that is made of itself, by dropping those whose parts are all dropped until none is left.
    fn check_terminals(&self, document: &Document) -> Result<(), Fault> {
        let terminals = || document.definitions.iter().filter(|definition| definition.is_terminal());
        let is_terminal = |name: &&str| self.rules.get(name).is_some_and(|(_, used)| used.is_terminal());
        let (mut waiting, mut users) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for terminal in terminals() {
            let used: Vec<_> = names(&terminal.body).into_iter().filter(is_terminal).collect();
            waiting.insert(terminal.name, used.len());
            used.into_iter().for_each(|name| users.entry(name).or_default().push(terminal.name));
        }
        let mut free: Vec<_> = waiting.iter().filter(|(_, left)| **left == 0).map(|(name, _)| *name).collect();
        while let Some(name) = free.pop() {
            for user in users.remove(name).unwrap_or_default() {
                let left = waiting.entry(user).or_default();
                *left -= 1;
                free.extend((*left == 0).then_some(user));
            }
        }
        match terminals().find(|terminal| waiting[terminal.name] > 0) {
            Some(terminal) => {
                Err(Fault::at(terminal.span.start, format!("the terminal `{}` is recursive", terminal.name)))
            }
            None => Ok(()),
        }
    }

    fn all(&mut self, nodes: &[Node], within: Within) -> Result<Vec<ExprId>, Fault> {
        nodes.iter().map(|node| self.node(node, within)).collect()
    }

    fn node(&mut self, node: &Node, within: Within) -> Result<ExprId, Fault> {
        self.builder.grow(1)?;
        let lexeme = match &node.shape {
            Shape::Sequence(parts) => return self.all(parts, within).map(|parts| self.builder.join(parts)),
            Shape::Choice(branches) => return self.all(branches, within).map(|branches| self.builder.either(branches)),
            Shape::Repeat { body, min, max } => {
                return self.node(body, within).map(|body| self.builder.repeat(body, *min, *max, PART));
            }
            Shape::Text(text) if text.is_empty() => return Ok(EMPTY),
            Shape::Name(name) => {
                let &(rule, used) =
                    self.rules.get(name).ok_or_else(|| Fault::at(node.at, format!("`{name}` is not defined")))?;
                if within == Within::Terminal && !used.is_terminal() {
                    return Err(Fault::at(node.at, format!("a terminal cannot use the rule `{name}`")));
                }
                if !used.is_lexeme() {
                    return Ok(rule);
                }
                rule
            }
            Shape::Tokens { .. } | Shape::Json(_) | Shape::Nested(_) if within == Within::Terminal => {
                return Err(Fault::at(node.at, "a terminal cannot hold a token, `%json` or `%lark`"));
            }
            shape => self.lexeme(shape).map_err(|fault| Fault { offset: Some(node.at), ..fault })?,
        };
        let skip = self.skip.filter(|_| within == Within::Rule);
        Ok(self.builder.join([lexeme].into_iter().chain(skip).collect()))
    }

    fn lexeme(&mut self, shape: &Shape) -> Result<ExprId, Fault> {
        let builder = &mut *self.builder;
        Ok(match shape {
            Shape::Text(text) => builder.literal(text.as_str(), PART),
            Shape::Chars(sets) => {
                let chars = sets.iter().map(|set| builder.class(set, PART)).collect();
                builder.join(chars)
            }
            Shape::Regex { source, ignore_case: true, dot_all } => {
                let flags = Flags { ignore_case: true, dot_stops_at_newline: !dot_all, dialect: builder.dialect };
                let written = automaton::parse(source, flags)?.regex.write_automaton(builder)?;
                builder.label(written, Role::Regex.anywhere())
            }
            Shape::Regex { source, dot_all, .. } => {
                let flags = Flags { dot_stops_at_newline: !dot_all, ..Flags::of(builder.dialect) };
                expanded::parse(source, flags)?.write(builder)
            }
            Shape::Substring(chunks) => {
                ebnf::substring(builder, &Vec::from_iter(chunks.iter().map(String::as_bytes)), PART)
            }
            Shape::Tokens { listed, negated } => builder.tokens(listed.clone(), *negated, Role::Token.anywhere()),
            Shape::Nested(document) => write(builder, document, self.place)?,
            Shape::Json(value) => {
                let options = schema::Options { embedded: true, ..Default::default() };
                let compile = |builder: &mut Builder| {
                    schema::compile(builder, &options, &mut Default::default(), value, Place::ROOT)
                };
                let mark = builder.mark();
                let written =
                    compile(builder).map_err(|error| Fault::new(error.kind, format!("in `%json`, {error}")))?;
                builder.disown_since(mark);
                written
            }
            Shape::Name(_) | Shape::Sequence(_) | Shape::Choice(_) | Shape::Repeat { .. } => EMPTY,
        })
    }
}

fn ignores_case(node: &Node) -> bool {
    match &node.shape {
        Shape::Regex { ignore_case, .. } => *ignore_case,
        Shape::Sequence(parts) | Shape::Choice(parts) => parts.iter().any(ignores_case),
        Shape::Repeat { body, .. } => ignores_case(body),
        _ => false,
    }
}

fn names<'a>(node: &Node<'a>) -> Vec<&'a str> {
    match &node.shape {
        Shape::Name(name) => vec![name],
        Shape::Sequence(parts) | Shape::Choice(parts) => parts.iter().flat_map(names).collect(),
        Shape::Repeat { body, .. } => names(body),
        _ => Vec::new(),
    }
}
