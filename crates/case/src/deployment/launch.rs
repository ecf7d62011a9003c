//! One start of a server, whatever it was read from.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::program::Program;
use crate::Span;
use crate::tree::Node;

/// A variable may name others, so its length is bounded.
const MAX_EXPANDED_BYTES: usize = 1 << 14;

#[derive(Clone, Debug)]
pub(super) struct Arg {
    pub(super) text: String,
    pub(super) span: Span,
}

/// A flag or a configuration key.
#[derive(Clone, Debug)]
pub(super) struct Flag {
    /// With underscores and no dashes.
    pub(super) name: String,
    /// Null if the flag stands alone.
    pub(super) value: Value,
    pub(super) span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    /// `None` if only flags were given, which are then taken for vLLM's.
    pub(super) program: Option<Program>,
    pub(super) image: Option<String>,
    pub(super) release: Option<String>,
    /// Later ones win.
    pub(super) flags: Vec<Flag>,
    /// Shared, since each command of a script starts from those before it.
    pub(super) variables: Rc<HashMap<String, Rc<str>>>,
    /// A Dockerfile's `ENTRYPOINT` and `CMD`, as far as they have been read.
    pub(super) entry_point: Rc<Vec<Arg>>,
    /// Whether there may be flags that we cannot see, so that a missing one says nothing.
    pub(super) is_partial: bool,
    pub(super) notes: Vec<String>,
}

impl Launch {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub(super) fn add(&mut self, name: &str, value: impl Into<Value>, span: &Span) {
        self.flags.push(Flag { name: name.replace('-', "_"), value: value.into(), span: span.clone() });
    }

    /// Adds each member of a mapping as a flag.
    pub(super) fn add_members(&mut self, mapping: &Node) {
        for (key, node) in mapping.members().iter().filter(|(_, node)| !node.is_null()) {
            self.add(key.trim_start_matches('-'), node.to_value(), &node.span);
        }
    }

    /// Puts the content of the `--config` file in that flag's place. Flags on the command line win over it.
    pub(crate) fn add_config(&mut self, config: &Node) {
        let given = std::mem::take(&mut self.flags);
        self.add_members(config);
        self.flags.extend(given.into_iter().filter(|flag| flag.name != "config"));
    }

    /// Adds the arguments that follow the server's command.
    pub(super) fn add_arguments(&mut self, arguments: &[Arg]) {
        let is_flag =
            |arg: &&Arg| arg.text.starts_with('-') && !arg.text[1..].starts_with(|c: char| c.is_ascii_digit());
        let mut rest = arguments.iter().peekable();
        if let Some(model) = rest.next_if(|arg| !is_flag(arg)) {
            self.add("model", model.text.as_str(), &model.span);
        }
        while let Some(arg) = rest.next() {
            if let Some(flag) = arg.text.strip_prefix('-').filter(|flag| *flag != "-") {
                let flag = flag.trim_start_matches('-');
                match flag.split_once('=') {
                    Some((name, value)) => self.add(name, value, &arg.span),
                    None => {
                        let takes_value = !super::settings::is_switch(flag);
                        let value = rest.next_if(|next| takes_value && !is_flag(next));
                        self.add(flag, value.map(|value| value.text.as_str()), &arg.span);
                    }
                }
            } else if arg.text.starts_with('$') {
                self.is_partial = true;
                self.notes.push(format!("`{}` is not set here, and may hold more flags.", arg.text));
            } else if !self.has("model") && arg.text.contains('/') && !arg.text.contains(['>', '=']) {
                self.add("model", arg.text.as_str(), &arg.span);
            }
        }
    }

    /// Notes the variable, if `word` is `NAME=value`.
    pub(super) fn assign(&mut self, word: &str) {
        if let Some((name, value)) = word.split_once('=').filter(|(name, _)| name.chars().all(is_name_part)) {
            let value = self.expand(value).into();
            Rc::make_mut(&mut self.variables).insert(name.to_owned(), value);
        }
    }

    /// Fills in `$NAME`, `${NAME}`, `${NAME:-default}` and Kubernetes' `$(NAME)`, where the text itself says how.
    pub(super) fn expand(&self, word: &str) -> String {
        // Compose doubles the `$` of a variable that the container's shell is to fill in.
        let word = word.replace("$$", "$");
        let mut parts = word.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let bracketed = part.strip_prefix(['{', '(']).and_then(|inner| inner.split_once(['}', ')']));
            let (inner, after) =
                bracketed.unwrap_or(part.split_at(part.find(|c| !is_name_part(c)).unwrap_or(part.len())));
            let (name, default) = inner.split_once('-').map_or((inner, None), |(name, default)| (name, Some(default)));
            match self.variables.get(name.trim_end_matches(':')).map(|value| &**value).or(default) {
                Some(value) if expanded.len() + value.len() < MAX_EXPANDED_BYTES => expanded.extend([value, after]),
                _ => expanded.extend(["$", part]),
            }
        }
        expanded
    }
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
