//! Writes calls and answers as the model's chat template would.

use serde_json::Value;

use crate::family::harmony::{FINAL, MESSAGE};
use crate::syntax::{INDEX, Pairs, Typing, escape_attribute};
use crate::types::type_name;
use crate::{Markup, model_json};

impl Markup {
    /// The arguments alone: JSON, or one element for each where the family has elements.
    pub fn write_arguments(self, arguments: &Value) -> String {
        match (self.pairs(), arguments) {
            (Some(pairs), Value::Object(members)) if !members.is_empty() => {
                let elements: Vec<_> = members.iter().map(|(key, value)| element(pairs, key, value)).collect();
                elements.join(pairs.between) + pairs.after_last
            }
            (Some(_), Value::Object(_)) => String::new(),
            _ => self.write_json(arguments),
        }
    }

    /// A whole output with these calls, each given as a name and the text of its arguments.
    pub fn write_calls(self, calls: &[(&str, &str)]) -> String {
        let Some(syntax) = self.syntax() else { return self.write_plain_calls(calls) };
        let escapes = self.pairs().is_some_and(|pairs| pairs.typing == Typing::TypeName);
        let call = |(index, &(name, arguments)): (usize, &(&str, &str))| {
            let name = if escapes { escape_attribute(name) } else { name.to_owned() };
            // Kimi K2 counts calls from 0, and K3 from 1.
            let after_name = syntax.after_name.replace(INDEX, &(index + usize::from(escapes)).to_string());
            format!("{}{name}{after_name}{arguments}{}", syntax.before_name, syntax.call_end)
        };
        let calls: Vec<_> = calls.iter().enumerate().map(call).collect();
        format!("{}{}{}{}", syntax.prefix, syntax.section_begin, calls.join(syntax.separator), syntax.section_end)
    }

    /// A whole output whose answer is `text`.
    pub fn write_answer(self, text: &str, is_json: bool) -> String {
        if !self.has_channels() {
            return text.to_owned();
        }
        format!("{}{}{}{text}", FINAL, if is_json { " <|constrain|>json" } else { "" }, MESSAGE)
    }

    /// JSON with the usual spaces, unless the server forbids them.
    pub fn write_json(self, value: &Value) -> String {
        if self.is_compact() { value.to_string() } else { model_json(value) }
    }

    fn is_compact(self) -> bool {
        matches!(self, Self::Json { compact: true } | Self::Arguments { compact: true, .. })
    }

    fn write_plain_calls(self, calls: &[(&str, &str)]) -> String {
        if let (Self::Arguments { .. }, [(_, arguments)]) = (self, calls) {
            return (*arguments).to_owned();
        }
        let (comma, colon) = if self.is_compact() { (",", ":") } else { (", ", ": ") };
        let call = |&(name, arguments): &(&str, &str)| {
            format!("{{\"name\"{colon}{}{comma}\"parameters\"{colon}{arguments}}}", Value::from(name))
        };
        format!("[{}]", calls.iter().map(call).collect::<Vec<_>>().join(comma))
    }
}

fn element(pairs: &Pairs, key: &str, value: &Value) -> String {
    let (key, attribute) = match pairs.typing {
        Typing::BySchema => (key.to_owned(), ""),
        Typing::IsString => (key.to_owned(), if value.is_string() { "true" } else { "false" }),
        Typing::TypeName => (escape_attribute(key), type_name(value)),
    };
    let text = value.as_str().map_or_else(|| model_json(value), str::to_owned);
    let Pairs { before_key, after_key, after_type, framing, end, .. } = pairs;
    format!("{before_key}{key}{after_key}{attribute}{after_type}{framing}{text}{framing}{end}")
}
