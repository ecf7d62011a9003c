//! XGrammar's EBNF: GBNF with counts, macros, lookahead assertions and rule attributes.

mod attributes;
mod macros;
mod print;
mod terminals;

use rustc_hash::FxHashMap;

pub(crate) use self::attributes::Attributes;
pub(crate) use self::macros::substring;
pub(crate) use self::print::print;
pub(crate) use self::terminals::{class, counts};
use crate::builder::{Builder, EMPTY, PART};
use crate::cursor::Cursor;
use crate::dialect::Dialect;
use crate::error::{Failure, Fault};
use crate::expr::{Expr, ExprId};
use crate::limits::MAX_DEPTH;
use crate::origin::{Origin, Place, Role};

struct Parser<'a, 'b> {
    builder: &'b mut Builder,
    cursor: Cursor<'a>,
    /// Where the last token ended, before any blanks.
    token_end: usize,
    place: Place,
    rules: FxHashMap<&'a str, Named>,
}

struct Named {
    rule: ExprId,
    first_use: usize,
    defined: bool,
}

pub(crate) fn compile(builder: &mut Builder, text: &str, place: Place) -> Result<ExprId, Failure> {
    builder.unchecked_before(Dialect::V0_2_9, "EBNF", place);
    // XGrammar reads a C string.
    let cursor = Cursor::new(text.split('\0').next().unwrap_or_default());
    let mut parser = Parser { builder, cursor, token_end: 0, place, rules: FxHashMap::default() };
    parser.grammar().map_err(|fault| builder.error(place, fault))
}

fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || matches!(char, '_' | '-' | '.')
}

fn skip_blanks(cursor: &mut Cursor) {
    loop {
        cursor.take_while(|char| matches!(char, ' ' | '\t' | '\r' | '\n'));
        if !cursor.eat("#") {
            return;
        }
        cursor.take_while(|char| !matches!(char, '\r' | '\n'));
    }
}

fn name<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let unsigned = cursor.rest().strip_prefix('-').unwrap_or(cursor.rest());
    let is_number = unsigned.starts_with(|char: char| char.is_ascii_digit());
    (!is_number).then(|| cursor.take_while(is_name_char)).filter(|name| !name.is_empty())
}

/// Reads `name[attributes] ::=`, if that comes next.
fn head<'a>(cursor: &mut Cursor<'a>) -> Option<(&'a str, Attributes)> {
    let name = name(cursor).filter(|&name| name != "true" && name != "false")?;
    let attributes = Attributes::read(cursor)?;
    skip_blanks(cursor);
    cursor.eat("::=").then_some((name, attributes))
}

impl<'a> Parser<'a, '_> {
    fn grammar(&mut self) -> Result<ExprId, Fault> {
        self.skip();
        let mut restricted = Vec::new();
        while self.cursor.peek().is_some() {
            restricted.push(self.definition()?);
        }
        let undefined = self.rules.iter().filter(|(_, named)| !named.defined);
        if let Some((name, named)) = undefined.min_by_key(|(_, named)| named.first_use) {
            return Err(Fault::at(named.first_use, format!("the rule `{name}` is not defined")));
        }
        let root = self.rules.get("root").ok_or_else(|| Fault::at(0, "there is no rule named `root`"))?.rule;
        Attributes::apply_all(self.builder, root, restricted).map(|()| root)
    }

    fn definition(&mut self) -> Result<(ExprId, Attributes), Fault> {
        let start = self.cursor.at;
        let starts_line = self.token_end == 0 || self.cursor.before()[self.token_end..].contains(['\n', '\r']);
        let (name, attributes) =
            head(&mut self.cursor).ok_or_else(|| Fault::at(start, "expected a rule, such as `name ::= \"text\"`"))?;
        if !starts_line {
            return Err(Fault::at(start, format!("the rule `{name}` must start its own line")));
        }
        let rule = self.rule(name, start);
        if self.rules.insert(name, Named { rule, first_use: start, defined: true }).is_some_and(|old| old.defined) {
            return Err(Fault::at(start, format!("the rule `{name}` is defined twice")));
        }
        self.skip();
        let body = self.alternatives(0)?;
        let origin = self.origin(start, Role::Rule);
        self.builder.define(rule, body);
        self.builder.set_origin(rule, origin);
        if self.eat("(=") {
            self.lookahead(rule)?;
        }
        Ok((rule, attributes))
    }

    fn lookahead(&mut self, rule: ExprId) -> Result<(), Fault> {
        let start = self.cursor.at;
        let ahead = self.alternatives(0)?;
        self.expect(")")?;
        let parts = if let Expr::Sequence(parts) = self.builder.expr(ahead) { &parts[..] } else { &[ahead] };
        let unfit = |&part: &ExprId| match self.builder.expr(part) {
            Expr::Literal(text) => text.is_empty() && parts.len() == 1,
            expr => matches!(expr, Expr::Choice(_) | Expr::Machine(_)) && parts.len() == 1,
        };
        if parts.iter().any(unfit) {
            return Err(Fault::at(start, "a lookahead must be a plain sequence that is not empty"));
        }
        self.builder.assert_lookahead(rule, ahead, self.place);
        Ok(())
    }

    fn alternatives(&mut self, depth: usize) -> Result<ExprId, Fault> {
        if depth > MAX_DEPTH {
            return Err(Fault::too_deep());
        }
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("|") {
            let mut parts = vec![self.repeated(depth)?];
            while !self.ends_sequence() {
                parts.push(self.repeated(depth)?);
            }
            branches.push(self.builder.join(parts));
        }
        Ok(self.builder.either(branches))
    }

    fn ends_sequence(&self) -> bool {
        let rest = self.cursor.rest();
        rest.is_empty()
            || rest.starts_with(['|', ')'])
            || rest.starts_with("(=")
            || head(&mut { self.cursor }).is_some()
    }

    fn repeated(&mut self, depth: usize) -> Result<ExprId, Fault> {
        let body = self.element(depth)?;
        let start = self.cursor.at;
        let (min, max) = if self.eat("*") {
            (0, None)
        } else if self.eat("?") {
            (0, Some(1))
        } else if self.eat("+") {
            (1, None)
        } else if self.eat("{") {
            let min = self.integer()?;
            let open = |parser: &mut Self| parser.eat("-1") || parser.cursor.peek() == Some('}');
            let max = if !self.eat(",") { Some(min) } else { (!open(self)).then(|| self.integer()).transpose()? };
            self.expect("}")?;
            counts(min, max, start)?
        } else {
            return Ok(body);
        };
        Ok(self.builder.repeat(body, min, max, PART))
    }

    fn element(&mut self, depth: usize) -> Result<ExprId, Fault> {
        let start = self.cursor.at;
        if self.ends_sequence() {
            return Err(Fault::at(start, "expected a string, a class, a rule or a group; write `\"\"` for nothing"));
        }
        if self.eat("(") {
            let body = if self.cursor.peek() == Some(')') { EMPTY } else { self.alternatives(depth + 1)? };
            return self.expect(")").map(|()| body);
        }
        if self.cursor.eat("\"") {
            let text = terminals::string(&mut self.cursor)?;
            self.skip();
            let origin = self.origin(start, Role::Part);
            return Ok(self.builder.literal(text, origin));
        }
        if self.cursor.eat("[") {
            let set = class(&mut self.cursor)?;
            self.skip();
            let origin = self.origin(start, Role::Part);
            return Ok(self.builder.class(&set, origin));
        }
        let unexpected = format!("unexpected `{}`", self.cursor.peek().unwrap_or_default());
        let name = name(&mut self.cursor).ok_or_else(|| Fault::at(start, unexpected))?;
        self.skip();
        Ok(if macros::NAMES.contains(&name) { self.call(name, start)? } else { self.rule(name, start) })
    }

    fn rule(&mut self, name: &'a str, at: usize) -> ExprId {
        let declare = || Named { rule: self.builder.declare(name, PART), first_use: at, defined: false };
        self.rules.entry(name).or_insert_with(declare).rule
    }

    fn integer(&mut self) -> Result<u64, Fault> {
        let value = self.cursor.decimal().ok_or_else(|| self.cursor.fault("expected a number that is not negative"))?;
        self.skip();
        Ok(value)
    }

    /// The origin of the text from `start` to the last token.
    fn origin(&mut self, start: usize, role: Role) -> Origin {
        self.builder.places.within(self.place, start..self.token_end).with(role)
    }

    fn skip(&mut self) {
        self.token_end = self.cursor.at;
        skip_blanks(&mut self.cursor);
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.cursor.eat(token);
        if found {
            self.skip();
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), Fault> {
        self.cursor.expect(token).map(|()| self.skip())
    }
}
