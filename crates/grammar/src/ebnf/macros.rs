//! The macros of EBNF: `Regex`, `Substring`, `Token`, `ExcludeToken`, `TagDispatch` and `TokenTagDispatch`.

use super::{Parser, name, terminals};
use crate::builder::{Builder, EMPTY, PART};
use crate::error::Fault;
use crate::expr::{ExprId, MachineState, TokenName};
use crate::origin::{Origin, Role};
use crate::regex::automaton::{self, Flags};
use crate::scan::{Scan, TokenScan};

pub(super) const NAMES: [&str; 6] = ["Regex", "Substring", "Token", "ExcludeToken", "TagDispatch", "TokenTagDispatch"];

enum Argument {
    Text(Vec<u8>),
    Number(u64),
    Flag(bool),
    Rule(ExprId),
    Tuple(Vec<Argument>),
}

#[derive(Default)]
struct Arguments<'a> {
    positional: Vec<Argument>,
    named: Vec<(&'a str, Argument)>,
}

impl<'a> Parser<'a, '_> {
    /// Reads a macro's arguments and writes its expression.
    pub(super) fn call(&mut self, name: &str, start: usize) -> Result<ExprId, Fault> {
        let arguments = self.arguments()?;
        let role = match name {
            "Token" | "ExcludeToken" => Role::Token,
            "TagDispatch" | "TokenTagDispatch" => Role::FreeText,
            "Regex" => Role::Regex,
            _ => Role::Part,
        };
        let origin = self.origin(start, role);
        let usage = |usage: &str| Fault::at(start, format!("`{name}` takes {usage}"));
        let builder = &mut *self.builder;
        match name {
            "Regex" => {
                let (pattern, flags, json) = regex_arguments(&arguments)
                    .ok_or_else(|| usage("one string, then optionally `json_string=true` and `flags` among `isu`"))?;
                let parsed = automaton::parse(pattern, Flags { dialect: builder.dialect, ..flags })
                    .map_err(|fault| Fault { offset: Some(start), ..fault });
                let mut regex = parsed?.regex;
                if json {
                    regex.drop_escaped();
                }
                let body = regex.write_automaton(builder)?;
                Ok(builder.label(body, origin))
            }
            "Substring" => {
                let chunks = arguments.only(Argument::text).ok_or_else(|| usage("only strings"))?;
                Ok(substring(builder, &chunks, origin))
            }
            "Token" | "ExcludeToken" => {
                let tokens = arguments.only(Argument::token).filter(|tokens| !tokens.is_empty());
                Ok(builder.tokens(tokens.ok_or_else(|| usage("one or more token ids"))?, name != "Token", origin))
            }
            "TagDispatch" => {
                let (triggers, excludes, looping) = arguments
                    .dispatch(|argument| argument.text().filter(|text| !text.is_empty()))
                    .ok_or_else(|| usage("pairs of a string and a rule, then `loop_after_dispatch` and `excludes`"))?;
                if excludes.iter().any(|exclude| triggers.iter().any(|(trigger, _)| trigger.starts_with(exclude))) {
                    return Err(Fault::at(start, "an excluded string must not begin a trigger"));
                }
                Scan { triggers, excludes, looping }.write(builder, origin).map_err(|_| Fault::too_big())
            }
            _ => {
                let (triggers, excludes, looping) = arguments.dispatch(Argument::token).ok_or_else(|| {
                    usage("pairs of a token id and a rule, then `loop_after_dispatch` and `excludes`")
                })?;
                if triggers.iter().any(|(trigger, _)| excludes.contains(trigger)) {
                    return Err(Fault::at(start, "a trigger token must not be excluded"));
                }
                Ok(TokenScan { triggers, excludes, looping }.write(builder, origin))
            }
        }
    }

    fn arguments(&mut self) -> Result<Arguments<'a>, Fault> {
        let mut arguments = Arguments::default();
        self.expect("(")?;
        if self.eat(")") {
            return Ok(arguments);
        }
        loop {
            let mut ahead = self.cursor;
            let key = name(&mut ahead);
            super::skip_blanks(&mut ahead);
            if let Some(key) = key.filter(|_| ahead.eat("=")) {
                self.cursor = ahead;
                self.skip();
                arguments.named.push((key, self.argument(0)?));
            } else {
                arguments.positional.push(self.argument(0)?);
            }
            if !self.eat(",") {
                return self.expect(")").map(|()| arguments);
            }
        }
    }

    fn argument(&mut self, depth: usize) -> Result<Argument, Fault> {
        let start = self.cursor.at;
        if depth < 2 && self.eat("(") {
            let mut members = Vec::new();
            while self.cursor.peek() != Some(')') {
                members.push(self.argument(depth + 1)?);
                if !self.eat(",") {
                    break;
                }
            }
            return self.expect(")").map(|()| Argument::Tuple(members));
        }
        let argument = if self.cursor.eat("\"") {
            Argument::Text(terminals::string(&mut self.cursor)?)
        } else if let Some(number) = self.cursor.decimal() {
            Argument::Number(number)
        } else {
            match name(&mut self.cursor).ok_or_else(|| Fault::at(start, "expected an argument of the macro"))? {
                flag @ ("true" | "false") => Argument::Flag(flag == "true"),
                rule => Argument::Rule(self.rule(rule, start)),
            }
        };
        self.skip();
        Ok(argument)
    }
}

impl Argument {
    fn text(&self) -> Option<&[u8]> {
        if let Argument::Text(text) = self { Some(text) } else { None }
    }

    fn token(&self) -> Option<TokenName> {
        if let Argument::Number(id) = self { u32::try_from(*id).ok().map(TokenName::Id) } else { None }
    }
}

/// The triggers with their rules, the exclusions, and whether to loop.
type Dispatch<T> = (Vec<(T, ExprId)>, Vec<T>, bool);

impl Arguments<'_> {
    fn only<'s, T>(&'s self, read: impl Fn(&'s Argument) -> Option<T>) -> Option<Vec<T>> {
        self.named.is_empty().then(|| self.positional.iter().map(read).collect())?
    }

    fn dispatch<'s, T>(&'s self, read: impl Fn(&'s Argument) -> Option<T>) -> Option<Dispatch<T>> {
        let triggers = self.positional.iter().map(|pair| match pair {
            Argument::Tuple(pair) => match &pair[..] {
                [trigger, Argument::Rule(rule)] => Some((read(trigger)?, *rule)),
                _ => None,
            },
            _ => None,
        });
        let (mut excludes, mut looping) = (Vec::new(), true);
        for named in &self.named {
            match named {
                ("loop_after_dispatch", Argument::Flag(flag)) => looping = *flag,
                ("excludes", Argument::Tuple(members)) => {
                    excludes = members.iter().map(&read).collect::<Option<_>>()?
                }
                _ => return None,
            }
        }
        Some((triggers.collect::<Option<_>>()?, excludes, looping))
    }
}

/// The pattern, its flags, and whether it is the inside of a JSON string.
fn regex_arguments<'s>(arguments: &'s Arguments) -> Option<(&'s str, Flags, bool)> {
    let [Argument::Text(pattern)] = &arguments.positional[..] else { return None };
    let (mut flags, mut json) = (Flags::default(), false);
    for named in &arguments.named {
        match named {
            ("json_string", Argument::Flag(flag)) => json = *flag,
            ("flags", Argument::Text(letters)) if letters.iter().all(|letter| b"isu".contains(letter)) => {
                flags = Flags {
                    ignore_case: letters.contains(&b'i'),
                    dot_stops_at_newline: !letters.contains(&b's'),
                    ..flags
                };
            }
            _ => return None,
        }
    }
    Some((str::from_utf8(pattern).ok()?, flags, json))
}

/// Any run of consecutive chunks, even an empty one. State 0 skips to the gap before any chunk.
pub(crate) fn substring(builder: &mut Builder, chunks: &[&[u8]], origin: Origin) -> ExprId {
    let state = |calls| MachineState { accepting: true, bytes: Vec::new(), calls };
    let mut states = vec![state((1..).zip(chunks).map(|(gap, _)| (EMPTY, gap)).collect())];
    states.extend((2..).zip(chunks).map(|(next, &chunk)| state(vec![(builder.literal(chunk, PART), next)])));
    states.push(state(Vec::new()));
    builder.machine(states, origin)
}
