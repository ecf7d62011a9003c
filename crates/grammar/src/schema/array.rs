//! Arrays.

use serde_json::Value;

use super::keywords::{Keyword, Keywords};
use super::node::{Array, Count, Node};
use super::pieces::Piece;
use super::style::Syntax;
use super::{Compiler, Form};
use crate::Whitespace;
use crate::builder::{EMPTY, PART};
use crate::error::Failure;
use crate::expr::{ExprId, MachineState};
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

/// The text around and between the members of an array or an object.
pub(super) struct Frame {
    pub(super) open: Option<ExprId>,
    pub(super) close: Option<ExprId>,
    pub(super) separator: ExprId,
    /// Before the first member and after the last.
    pub(super) padding: ExprId,
    /// All that is inside when there is no member.
    pub(super) vacancy: ExprId,
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn read_array(&mut self, keywords: &Keywords<'a>, place: Place) -> Result<Box<Array<'a>>, Failure> {
        let mut array = Box::<Array>::default();
        if let Some(prefix) = keywords.get(Keyword::PrefixItems) {
            if prefix.as_array().is_some_and(|schemas| !schemas.iter().all(Value::is_object)) {
                return Err(self.refuse(place, Keyword::PrefixItems, "must hold only objects, not `true` or `false`"));
            }
            array.prefix = self.read_list(Keyword::PrefixItems, prefix, place)?;
        }
        match keywords.first(&[Keyword::Items, Keyword::UnevaluatedItems]) {
            Some((_, Value::Bool(false))) => {}
            Some((keyword, Value::Array(_))) => {
                return Err(self.refuse(place, keyword, "must be one schema; write a tuple as `prefixItems`"));
            }
            Some((keyword, schema)) => array.rest = Some(self.read_keyword(keyword, schema, place)?),
            None => self.depart_at(place, Departure::ClosedArray),
        }
        array.count = self.read_item_count(keywords, &array, place)?;
        Ok(array)
    }

    fn read_item_count(&mut self, keywords: &Keywords, array: &Array, place: Place) -> Result<Count, Failure> {
        let min = self.integer(keywords, Keyword::MinItems, place)?.unwrap_or(0);
        let min = min.max(self.integer(keywords, Keyword::MinContains, place)?.unwrap_or(0));
        let max = self.integer(keywords, Keyword::MaxItems, place)?;
        let prefix = array.prefix.len() as i64;
        if max.is_some_and(|max| max < prefix) {
            return Err(self.refuse(place, Keyword::MaxItems, &format!("is below the {prefix} of `prefixItems`")));
        }
        let lower = if keywords.has(Keyword::MinItems) { Keyword::MinItems } else { Keyword::MinContains };
        if array.rest.is_none() && min > prefix {
            return Err(self.refuse(place, lower, &format!("is {min}, but without `items` only {prefix} are allowed")));
        }
        self.count(min, max, lower, place)
    }

    pub(super) fn array(&mut self, array: &Array<'a>, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        let frame = self.array_frame(syntax)?;
        let mut prefix = Vec::with_capacity(array.prefix.len());
        for node in &array.prefix {
            prefix.push(self.item(node, syntax)?);
        }
        let rest = array.rest.as_ref().map(|node| self.item(node, syntax)).transpose()?;
        let (members, may_be_empty) = if prefix.is_empty() {
            let members = rest.filter(|_| array.count.max != Some(0));
            (members.map(|item| self.run(item, frame.separator, array.count)), array.count.min == 0)
        } else {
            // Cohere's style requires the whole prefix. In JSON, the padding stands on both sides of no items.
            let may_be_short = (array.count.min as usize) < prefix.len();
            let is_whole = may_be_short && self.meet(Quirk::WholeTuple, place, Keyword::PrefixItems);
            let required = if syntax == Syntax::Cohere || is_whole { prefix.len() } else { array.count.min as usize };
            let tuple = self.tuple(&prefix, required, rest, frame.separator, array.count);
            match (required, syntax) {
                (0, Syntax::Minimax) => (Some(tuple), true),
                (0, _) => (Some(self.builder.optional(tuple)), false),
                _ => (Some(tuple), false),
            }
        };
        Ok(self.framed(&frame, members, may_be_empty, place, Role::Array))
    }

    fn array_frame(&mut self, syntax: Syntax) -> Result<Frame, Failure> {
        let space = self.space();
        Ok(match syntax {
            Syntax::Cohere => Frame { open: None, close: None, separator: EMPTY, padding: EMPTY, vacancy: EMPTY },
            Syntax::Minimax => Frame { open: None, close: None, separator: space, padding: space, vacancy: EMPTY },
            _ => self.brackets("[", "]")?,
        })
    }

    pub(super) fn brackets(&mut self, open: &'static str, close: &'static str) -> Result<Frame, Failure> {
        let is_spaced = self.in_any && self.builder.dialect.has(Quirk::SpacedCompactAny);
        let comma = if is_spaced && self.options.whitespace == Whitespace::Compact { ", " } else { "," };
        let (space, separator) = (self.space(), self.piece(Piece::Spaced(comma))?);
        Ok(Frame {
            open: Some(self.mark(open)),
            close: Some(self.mark(close)),
            separator,
            padding: space,
            vacancy: space,
        })
    }

    fn item(&mut self, node: &Node<'a>, syntax: Syntax) -> Result<ExprId, Failure> {
        let parts = match syntax {
            Syntax::Cohere => vec![self.mark("<cofl:value"), self.write(node, syntax, Form::Typed)?],
            Syntax::Minimax => {
                let value = self.write(node, syntax, Form::Value)?;
                vec![self.mark("]<]minimax[>[<item>"), value, self.mark("]<]minimax[>[</item>")]
            }
            _ => return self.write(node, syntax.inner(), Form::Value),
        };
        Ok(self.builder.join(parts))
    }

    /// One member, then as many more as `count` asks for.
    pub(super) fn run(&mut self, member: ExprId, separator: ExprId, count: Count) -> ExprId {
        let more = self.more(member, separator, count.after(1));
        self.builder.sequence([member, more], PART)
    }

    fn more(&mut self, member: ExprId, separator: ExprId, count: Count) -> ExprId {
        let another = self.builder.sequence([separator, member], PART);
        self.builder.repeat(another, count.min, count.max, PART)
    }

    /// At least one item of the prefix, and at least `required`. State `i` follows `i` items.
    fn tuple(
        &mut self,
        prefix: &[ExprId],
        required: usize,
        rest: Option<ExprId>,
        separator: ExprId,
        count: Count,
    ) -> ExprId {
        let mut steps = vec![prefix[0]];
        steps.extend(prefix[1..].iter().map(|&item| self.builder.sequence([separator, item], PART)));
        steps.push(rest.map_or(EMPTY, |item| self.more(item, separator, count.after(prefix.len() as u32))));
        let states = (0..=steps.len()).map(|done| MachineState {
            accepting: done == steps.len() || (done >= required.max(1) && done < prefix.len()),
            bytes: Vec::new(),
            calls: steps.get(done).map(|&step| (step, done as u32 + 1)).into_iter().collect(),
        });
        self.builder.machine(states.collect(), PART)
    }

    pub(super) fn framed(
        &mut self,
        frame: &Frame,
        members: Option<ExprId>,
        may_be_empty: bool,
        place: Place,
        role: Role,
    ) -> ExprId {
        let inside = match members.map(|members| self.apart_from_root(members, place)) {
            None => vec![frame.vacancy],
            Some(members) if !may_be_empty => vec![frame.padding, members, frame.padding],
            Some(members) if frame.vacancy == frame.padding => {
                let padded = self.builder.sequence([members, frame.padding], PART);
                vec![frame.padding, self.builder.optional(padded)]
            }
            Some(members) => {
                let padded = self.builder.sequence([frame.padding, members, frame.padding], PART);
                vec![self.builder.choice([padded, frame.vacancy], PART)]
            }
        };
        let parts: Vec<_> =
            frame.open.into_iter().chain(inside).chain(frame.close).filter(|&part| part != EMPTY).collect();
        self.builder.sequence(parts, place.with(role))
    }
}
