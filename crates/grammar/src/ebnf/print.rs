//! Writes a grammar as EBNF that XGrammar loads.
//!
//! Named, shared and deeply nested pieces become rules, and the rest is written in place. Free text becomes a
//! `TagDispatch`, since no other part of EBNF reads bytes that are not UTF-8.

use std::fmt::Write;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::CharClass;
use crate::error::{Error, ErrorKind};
use crate::expr::{Cutoff, Expr, ExprId, Grammar, Machine, MachineSource, TokenName, TokenSet};
use crate::origin::Role;

/// Past this depth a piece gets its own rule, which keeps lines readable and the recursion shallow.
const INLINE_DEPTH: usize = 4;

struct Printer<'a> {
    grammar: &'a Grammar,
    token_id: &'a dyn Fn(&str) -> Option<u32>,
    uses: Vec<u32>,
    names: FxHashMap<ExprId, String>,
    taken: FxHashSet<String>,
    /// The pieces that have been given a name, in the order of their rules.
    named: Vec<ExprId>,
}

pub(crate) fn print(grammar: &Grammar, token_id: &dyn Fn(&str) -> Option<u32>) -> Result<String, Error> {
    let mut uses = vec![0; grammar.ids().len()];
    grammar.ids().flat_map(|id| grammar.children(id)).for_each(|child| uses[child.index()] += 1);
    let (root, names) = (grammar.root(), FxHashMap::from_iter([(grammar.root(), "root".to_owned())]));
    let taken = ["root", "true", "false"].into_iter().chain(super::macros::NAMES).map(str::to_owned).collect();
    let mut printer = Printer { grammar, token_id, uses, names, taken, named: vec![root] };
    let lookaheads: FxHashMap<_, _> = grammar.lookaheads().iter().copied().collect();
    let budgets: FxHashMap<_, _> = grammar.token_budgets().iter().copied().collect();
    let (mut text, mut done) = (String::new(), 0);
    while let Some(&id) = printer.named.get(done) {
        done += 1;
        let body = printer.definition(id)?;
        let ahead = lookaheads.get(&id).map(|&ahead| printer.lookahead(ahead)).transpose()?.unwrap_or_default();
        let attributes = attributes(grammar.sources.get(&id), budgets.get(&id).copied());
        let _ = writeln!(text, "{}{attributes} ::= {body}{ahead}", printer.names[&id]);
    }
    Ok(text)
}

impl Printer<'_> {
    fn definition(&mut self, id: ExprId) -> Result<String, Error> {
        match self.grammar.expr(id) {
            Expr::Rule { body, .. } => self.inline_or_name(*body, 0, false),
            Expr::Machine(machine) => match self.grammar.sources.get(&id) {
                Some(MachineSource::Scan { triggers, excludes, looping }) => {
                    Ok(self.dispatch(triggers, excludes, *looping))
                }
                Some(&MachineSource::Cutoff(_, body)) if self.grammar.sources.contains_key(&body) => {
                    self.definition(body)
                }
                Some(&MachineSource::Cutoff(_, body)) => self.inline(body, 0, false),
                Some(MachineSource::Unspellable) => Err(self.error(id, "EBNF has no `stop` or `suffix`".into())),
                None => self.machine(id, machine),
            },
            _ => self.inline(id, 0, false),
        }
    }

    fn lookahead(&mut self, ahead: ExprId) -> Result<String, Error> {
        Ok(format!(" (={})", self.name(ahead)))
    }

    /// `tight` asks for a form that a repetition or a sequence can hold.
    fn inline_or_name(&mut self, id: ExprId, depth: usize, tight: bool) -> Result<String, Error> {
        let own_rule = match self.grammar.expr(id) {
            Expr::Rule { .. } | Expr::Machine(_) => true,
            Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) => false,
            _ => depth > INLINE_DEPTH || self.uses[id.index()] > 1 || is_landmark(self.grammar.role(id)),
        };
        if own_rule { Ok(self.name(id)) } else { self.inline(id, depth, tight) }
    }

    fn inline(&mut self, id: ExprId, depth: usize, tight: bool) -> Result<String, Error> {
        let grouped = |text: String| if tight { format!("({text})") } else { text };
        Ok(match self.grammar.expr(id) {
            Expr::Literal(bytes) => quoted(bytes),
            Expr::Class(set) => class(set),
            Expr::Token(set) => self.tokens(id, set)?,
            Expr::Sequence(parts) if parts.is_empty() => quoted(b""),
            Expr::Choice(parts) if parts.is_empty() => "[]".into(),
            Expr::Sequence(parts) | Expr::Choice(parts) if parts.len() == 1 => {
                self.inline_or_name(parts[0], depth + 1, tight)?
            }
            Expr::Sequence(parts) => {
                let is_choice = |part: ExprId| !matches!(self.grammar.expr(part), Expr::Repeat { .. });
                let parts: Vec<_> = parts.iter().map(|&part| (part, is_choice(part))).collect();
                let parts = parts.into_iter().map(|(part, tight)| self.inline_or_name(part, depth + 1, tight));
                grouped(parts.collect::<Result<Vec<_>, _>>()?.join(" "))
            }
            Expr::Choice(parts) => {
                let parts = parts.iter().map(|&part| self.inline_or_name(part, depth + 1, false));
                grouped(parts.collect::<Result<Vec<_>, _>>()?.join(" | "))
            }
            &Expr::Repeat { body, min, max } => {
                grouped(self.inline_or_name(body, depth + 1, true)? + &operator(min, max))
            }
            Expr::Rule { .. } | Expr::Machine(_) => self.name(id),
        })
    }

    fn name(&mut self, id: ExprId) -> String {
        if !self.names.contains_key(&id) {
            let stem = self.stem(id);
            let mut name = stem.clone();
            while !self.taken.insert(name.clone()) {
                name = format!("{stem}_{}", self.taken.len() + name.len() - stem.len());
            }
            self.names.insert(id, name);
            self.named.push(id);
        }
        self.names[&id].clone()
    }

    /// A rule's own name, a property's key, or else the role. Only a machine's states have a dot in their names.
    fn stem(&self, id: ExprId) -> String {
        let words = match (self.grammar.expr(id), self.grammar.role(id)) {
            (Expr::Rule { name, .. }, _) => name.to_string(),
            (_, Role::Property) => self.grammar.pointer(id).unwrap_or_default(),
            (_, role) => {
                serde_json::to_value(role).ok().and_then(|role| role.as_str().map(str::to_owned)).unwrap_or_default()
            }
        };
        let last = words.rsplit('/').next().unwrap_or_default();
        let stem: String =
            last.chars().take(40).map(|char| if char.is_ascii_alphanumeric() { char } else { '_' }).collect();
        if stem.starts_with(|char: char| char.is_ascii_alphabetic()) { stem } else { format!("rule{stem}") }
    }

    /// The first state's alternatives, then a rule for each other state.
    fn machine(&mut self, id: ExprId, machine: &Machine) -> Result<String, Error> {
        let name = self.names[&id].clone();
        let state_name = |state: u32| if state == 0 { name.clone() } else { format!("{name}.{state}") };
        let mut text = String::new();
        for (index, state) in (0..).zip(&machine.states) {
            let mut branches: Vec<_> = state.accepting.then(|| quoted(b"")).into_iter().collect();
            for (bytes, target) in &state.bytes {
                let chars = u32::from(*bytes.start())..=u32::from(*bytes.end());
                branches.push(format!("[{}] {}", range(&chars), state_name(*target)));
            }
            for &(callee, target) in &state.calls {
                branches.push(format!("{} {}", self.inline_or_name(callee, 1, true)?, state_name(target)));
            }
            if index > 0 {
                let _ = write!(text, "\n{} ::= ", state_name(index));
            }
            text += &if branches.is_empty() { "[]".into() } else { branches.join(" | ") };
        }
        Ok(text)
    }

    fn dispatch(&mut self, triggers: &[(Box<[u8]>, ExprId)], excludes: &[Box<[u8]>], looping: bool) -> String {
        // EBNF refuses an exclusion that begins a trigger. Such a trigger can never fire, so it is left out.
        let can_fire = |trigger: &[u8]| !excludes.iter().any(|exclude| trigger.starts_with(exclude));
        let triggers = triggers.iter().filter(|(trigger, _)| can_fire(trigger));
        let pairs: Vec<_> =
            triggers.map(|(trigger, body)| format!("({}, {}), ", quoted(trigger), self.name(*body))).collect();
        if excludes.iter().any(|exclude| exclude.is_empty()) {
            return quoted(b"");
        }
        let excludes: Vec<_> = excludes.iter().map(|exclude| quoted(exclude)).collect();
        format!("TagDispatch({}loop_after_dispatch={}, excludes=({}))", pairs.concat(), looping, excludes.join(", "))
    }

    fn tokens(&self, id: ExprId, set: &TokenSet) -> Result<String, Error> {
        let ids = set.tokens.iter().map(|token| match token {
            TokenName::Id(id) => Ok(id.to_string()),
            TokenName::Text(text) => (self.token_id)(text)
                .map(|id| id.to_string())
                .ok_or_else(|| self.error(id, format!("EBNF names tokens by id, and `{text}` has none"))),
        });
        let ids = ids.collect::<Result<Vec<_>, _>>()?.join(", ");
        Ok(match (set.negated, ids.is_empty()) {
            // Neither macro takes an empty list.
            (true, true) => "(Token(0) | ExcludeToken(0))".into(),
            (false, true) => "[]".into(),
            (true, false) => format!("ExcludeToken({ids})"),
            (false, false) => format!("Token({ids})"),
        })
    }

    fn error(&self, id: ExprId, message: String) -> Error {
        Error {
            kind: ErrorKind::NotModelled,
            pointer: self.grammar.pointer(id).unwrap_or_default(),
            offset: None,
            message,
        }
    }
}

/// Whether a reader would look for this piece by name.
fn is_landmark(role: Role) -> bool {
    matches!(role, Role::Tag | Role::Schema | Role::Property | Role::ExtraProperty | Role::Whitespace)
}

fn attributes(source: Option<&MachineSource>, max_tokens: Option<u32>) -> String {
    let mut listed = Vec::from_iter(max_tokens.map(|max| format!("max_tokens={max}")));
    if let Some(MachineSource::Cutoff(Cutoff { lazy, max_chars }, _)) = source {
        listed.extend(lazy.then(|| "lazy".to_owned()));
        listed.extend(max_chars.map(|max| format!("max_chars={max}")));
    }
    if listed.is_empty() { String::new() } else { format!("[{}]", listed.join(", ")) }
}

fn operator(min: u32, max: Option<u32>) -> String {
    match (min, max) {
        (0, None) => "*".into(),
        (1, None) => "+".into(),
        (0, Some(1)) => "?".into(),
        (_, None) => format!("{{{min},}}"),
        (_, Some(max)) if max == min => format!("{{{min}}}"),
        (_, Some(max)) => format!("{{{min},{max}}}"),
    }
}

fn class(class: &CharClass) -> String {
    let ranges: String = class.ranges.iter().map(range).collect();
    let plain = format!("[{}{ranges}]", if class.negated { "^" } else { "" });
    if class.overlong && class.spellings() != (CharClass { overlong: false, ..class.clone() }).spellings() {
        // Only the `Regex` macro takes overlong spellings.
        let ranges = class
            .set()
            .ranges()
            .iter()
            .fold(String::new(), |text, (first, last)| text + &format!(r"\\u{{{first:x}}}-\\u{{{last:x}}}"));
        return format!("Regex(\"[{ranges}]\")");
    }
    plain
}

fn range(range: &RangeInclusive<u32>) -> String {
    let (first, last) = (escaped(*range.start(), "\\]^-"), escaped(*range.end(), "\\]^-"));
    if first == last { first } else { format!("{first}-{last}") }
}

/// Literals are UTF-8, except that they may spell surrogates. EBNF has no spelling for a lone byte, which only
/// occurs on a path to broken UTF-8, so that path is cut.
fn quoted(mut bytes: &[u8]) -> String {
    if matches!(bytes, [0x80..=0xff]) {
        return "[]".into();
    }
    let mut text = String::from('"');
    while let Some(&lead) = bytes.first() {
        let (char, rest) = bytes.split_at((lead.leading_ones() as usize).clamp(1, bytes.len()));
        let first = u32::from(lead) & (0x7f >> lead.leading_ones().min(7));
        text += &escaped(char[1..].iter().fold(first, |value, byte| value << 6 | u32::from(byte & 0x3f)), "\\\"");
        bytes = rest;
    }
    text + "\""
}

fn escaped(value: u32, special: &str) -> String {
    match char::from_u32(value) {
        Some('\n') => r"\n".into(),
        Some('\r') => r"\r".into(),
        Some('\t') => r"\t".into(),
        Some(char) if special.contains(char) => format!(r"\{char}"),
        Some(char) if matches!(char, ' '..='~') || char.is_alphanumeric() => char.into(),
        _ if value <= 0xffff => format!(r"\u{value:04x}"),
        _ => format!(r"\U{value:08x}"),
    }
}
