//! A compiled template, and the questions that it answers.

use maskscope_serving::{ContentFormat, Target, Version};
use maskscope_vocab::{Chat, Vocabulary};
use serde_json::{Map, Value, json};

use crate::conversation::{self, Shape};
use crate::jinja::Jinja;
use crate::jinja::python::is_space;
use crate::{Failure, FailureKind, Prompt, blame, choice, losses, spans};

/// Transformers finds where a message that is to be continued ends by this text, which a template may trim.
const CONTINUE_TAG: &str = "CONTINUE_FINAL_MESSAGE_TAG ";

/// The template that vLLM picks for a request, with the request's variables.
pub struct Template<'a> {
    jinja: Jinja,
    shape: Shape,
    variables: Map<String, Value>,
    hides_tools: bool,
    release: Version,
    pub(crate) vocabulary: Option<&'a Vocabulary>,
}

impl<'a> Template<'a> {
    /// Picks and compiles the template. `vocabulary` is the model's own, if it is at hand. `now` is the
    /// server's local time in seconds since 1970, for templates that print the date.
    pub fn new(
        request: &Value,
        target: &Target,
        vocabulary: Option<&'a Vocabulary>,
        now: i64,
    ) -> Result<Self, Failure> {
        let no_files = Chat::default();
        let chat = vocabulary.map_or(&no_files, Vocabulary::chat);
        let hides_tools =
            target.flags.exclude_tools_when_tool_choice_none == Some(true) && request["tool_choice"] == "none";
        let source = choice::source(target, request, chat, !hides_tools && !list(&request["tools"]).is_empty())?;
        let jinja = Jinja::compile(source, now)?;
        let takes_parts = match target.flags.chat_template_content_format {
            None | Some(ContentFormat::Auto) => jinja.loops_over_content(),
            Some(format) => format == ContentFormat::Openai,
        };
        let knows_developer = source.contains("'developer'") || source.contains("\"developer\"");
        let mut variables = Map::from_iter([("documents".to_owned(), Value::Null)]);
        variables.extend(chat.named_tokens.iter().map(|(role, text)| (role.clone(), text.as_str().into())));
        variables.extend(choice::variables(target, request)?);
        Ok(Self {
            jinja,
            shape: Shape { takes_parts, knows_developer },
            variables,
            hides_tools,
            release: target.release,
            vocabulary,
        })
    }

    /// The prompt of `request`, with its tokens, its spans and what it lost.
    pub fn prompt(&self, request: &Value) -> Result<Prompt, Failure> {
        let text = self.text(request)?;
        let mut notes = Vec::new();
        let token_ids = self.vocabulary.and_then(|vocabulary| vocabulary.encode(&text).ok());
        let (mut spans, missing) = spans::locate(self, request, &text);
        if let Some((vocabulary, token_ids)) = self.vocabulary.zip(token_ids.as_ref()) {
            spans::count_tokens(&mut spans, &text, token_ids, vocabulary);
        }
        let losses = losses::find(self, request, &missing);
        if self.release != Version::LATEST {
            notes.push(format!("Messages are prepared as in vLLM {}. {} may differ.", Version::LATEST, self.release));
        }
        if self.jinja.mentions("strftime_now") {
            notes.push("The template prints the date, which is the server's own.".to_owned());
        }
        if self.vocabulary.is_none() && ["bos_token", "eos_token"].iter().any(|name| self.jinja.mentions(name)) {
            notes.push("Without the model's tokenizer, `bos_token` and `eos_token` are left empty.".to_owned());
        }
        if self.jinja.is_spent() {
            notes.push("The request is too large to follow every part of it into the prompt.".to_owned());
        }
        Ok(Prompt { text, token_ids, spans, losses, notes })
    }

    /// The prompt's text alone. A template's error is traced to a part of the request.
    pub fn text(&self, request: &Value) -> Result<String, Failure> {
        let (messages, tools) = (list(&request["messages"]), self.tools(request));
        if messages.is_empty() {
            return Err(Failure::new(FailureKind::NotModelled, "The request has no `messages` to render."));
        }
        self.render(messages, tools).map_err(|failure| blame::locate(self, request, failure))
    }

    /// What the template teaches the model to write for an assistant's `message`: its text after the generation
    /// prompt, up to the token that ends the turn. `None` if the template raises an error or prints nothing.
    pub fn turn(&self, message: &Value) -> Option<String> {
        let before = self.opening()?;
        let after = self.probe(&[question(), message.clone()], &[], false)?;
        let turn = &after[self.turn_start(&before, &after)..];
        // A turn of plain text shows how turns end, which a tokenizer's stop tokens tell too.
        let plain = self.probe(&[question(), json!({"role": "assistant", "content": "\u{FDD0}"})], &[], false);
        let ending = plain.as_deref().and_then(|text| Some(text.split_once('\u{FDD0}')?.1.trim())).unwrap_or_default();
        let stops = self.vocabulary.into_iter().flat_map(|vocabulary| {
            vocabulary.stop_tokens().iter().filter_map(|&token| str::from_utf8(vocabulary.bytes(token)).ok())
        });
        let turn =
            stops.chain([ending]).fold(turn.trim(), |turn, end| turn.strip_suffix(end).unwrap_or(turn).trim_end());
        Some(turn.to_owned()).filter(|turn| !turn.is_empty())
    }

    /// The prompt for one short question, which ends as every prompt of this request does.
    fn opening(&self) -> Option<String> {
        self.probe(&[question()], &[], true)
    }

    /// Where the two texts part, moved back to the start of a marker that they share in part.
    fn turn_start(&self, before: &str, after: &str) -> usize {
        let shared = spans::common_prefix(before, after);
        let in_marker =
            after[..shared].rfind('<').filter(|&at| shared < before.len() && !after[at..shared].contains('>'));
        in_marker.unwrap_or(shared)
    }

    /// The tools that the template is given.
    pub(crate) fn tools<'r>(&self, request: &'r Value) -> &'r [Value] {
        if self.hides_tools { &[] } else { list(&request["tools"]) }
    }

    /// Renders a made-up conversation, to learn the template's habits.
    pub(crate) fn probe(&self, messages: &[Value], tools: &[Value], add_generation_prompt: bool) -> Option<String> {
        let mut variables = self.variables.clone();
        variables.insert("add_generation_prompt".to_owned(), add_generation_prompt.into());
        variables.shift_remove("continue_final_message");
        self.render_with(messages, tools, variables).ok()
    }

    pub(crate) fn render(&self, messages: &[Value], tools: &[Value]) -> Result<String, Failure> {
        self.render_with(messages, tools, self.variables.clone())
    }

    pub(crate) fn render_without(&self, variable: &str, request: &Value) -> Result<String, Failure> {
        let mut variables = self.variables.clone();
        variables.shift_remove(variable);
        self.render_with(list(&request["messages"]), self.tools(request), variables)
    }

    fn render_with(
        &self,
        messages: &[Value],
        tools: &[Value],
        mut variables: Map<String, Value>,
    ) -> Result<String, Failure> {
        let mut messages = conversation::messages(messages, self.shape)?;
        let continues = variables.shift_remove("continue_final_message") == Some(true.into());
        if continues && variables.get("add_generation_prompt") == Some(&true.into()) {
            let message = "`continue_final_message` needs `\"add_generation_prompt\": false`";
            return Err(Failure::invalid("/continue_final_message", message));
        }
        let continued = if continues { messages.last_mut().and_then(tag_for_continuing) } else { None };
        let tools = (!tools.is_empty()).then(|| tools.iter().map(conversation::tool).collect::<Value>());
        variables.entry("tools").or_insert(tools.into());
        variables.insert("messages".to_owned(), messages.into());
        if self.vocabulary.is_none() {
            for role in ["bos_token", "eos_token"] {
                variables.entry(role).or_insert("".into());
            }
        }
        let text = self.jinja.render(&variables)?;
        if !continues {
            return Ok(text);
        }
        let end = continued
            .filter(|last| text.contains(last.trim_matches(is_space)))
            .and_then(|_| text.rfind(CONTINUE_TAG.trim_end()));
        let lost =
            || Failure::invalid("/continue_final_message", "the template does not print the last message's text");
        let (kept, rest) = text.split_at(end.ok_or_else(lost)?);
        Ok(if rest.starts_with(CONTINUE_TAG) { kept } else { kept.trim_end_matches(is_space) }.to_owned())
    }
}

/// Appends the tag to the message's last text, and returns that text as it was.
fn tag_for_continuing(message: &mut Value) -> Option<String> {
    let text = match &mut message["content"] {
        Value::Array(parts) => parts.iter_mut().rev().find_map(|part| part.get_mut("text"))?,
        text => text,
    };
    let was = text.as_str()?.to_owned();
    *text = format!("{was}{CONTINUE_TAG}").into();
    Some(was)
}

pub(crate) fn question() -> Value {
    json!({"role": "user", "content": "?"})
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
