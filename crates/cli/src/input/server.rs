//! The flags that say which server a request goes to, and how it was started.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use maskscope_case::{Case, Form, Reader, Route, override_settings};
use serde_json::{Map, Value, json};

use super::read_text;
use crate::terminal;

/// Overrides for a case's `server`, named after vLLM's flags.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Server settings (override the case's)")]
pub(crate) struct ServerArgs {
    /// Take the settings and the tokenizer from a launch command, a Compose, Kubernetes, Helm or --config file, or
    /// a start-up log; give its text or its path
    #[arg(long, value_name = "DEPLOYMENT", value_parser = read_deployment, allow_hyphen_values = true)]
    serve: Option<Case>,

    /// The vLLM release whose rules decide
    #[arg(long, value_name = "VERSION")]
    vllm: Option<String>,

    /// The SGLang release whose rules decide, in place of vLLM's
    #[arg(long, value_name = "VERSION", conflicts_with = "vllm")]
    sglang: Option<String>,

    /// The API that the request is sent to [default: the one that it is written for]
    #[arg(long, value_name = "ROUTE", value_parser = routes())]
    pub(crate) route: Option<Route>,

    /// The model family, such as hermes or kimi_k2
    #[arg(long, value_name = "NAME")]
    tool_call_parser: Option<String>,

    /// How much is enforced for tools that are not marked strict
    #[arg(long, value_name = "LEVEL", value_parser = ["auto", "function", "parameter"])]
    tool_strict_level: Option<String>,

    /// Holds the grammar back until reasoning ends
    #[arg(long, value_name = "NAME")]
    reasoning_parser: Option<String>,

    /// What the template gets unless the request says otherwise, such as '{"enable_thinking": false}'
    #[arg(long, value_name = "JSON", value_parser = read_object)]
    default_chat_template_kwargs: Option<Map<String, Value>>,

    /// A file with the chat template, or the template itself [default: the tokenizer's]
    #[arg(long, value_name = "FILE")]
    pub(crate) chat_template: Option<String>,

    /// The backend and its options, such as '{"backend": "guidance"}'
    #[arg(long, value_name = "JSON", value_parser = read_object)]
    structured_outputs_config: Option<Map<String, Value>>,

    /// The XGrammar that is installed [default: the release's]
    #[arg(long, value_name = "VERSION")]
    xgrammar: Option<String>,

    /// The width of the model's mask [default: from the tokenizer's files]
    #[arg(long, value_name = "N")]
    vocab_size: Option<u32>,

    /// The tokens that end an output [default: from the tokenizer's files]
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    stop_token_ids: Option<Vec<u32>>,
}

impl ServerArgs {
    /// Writes the given flags into a `server` object. The route is no part of that.
    pub(crate) fn apply(&self, server: &mut Value) {
        if server.is_null() {
            *server = json!({});
        }
        self.serve.iter().for_each(|case| override_settings(server, &case.server));
        let flags = [
            ("vllm", json!(self.vllm)),
            ("sglang", json!(self.sglang)),
            ("tool_call_parser", json!(self.tool_call_parser)),
            ("tool_strict_level", json!(self.tool_strict_level)),
            ("reasoning_parser", json!(self.reasoning_parser)),
            ("default_chat_template_kwargs", json!(self.default_chat_template_kwargs)),
            ("chat_template", json!(self.chat_template)),
            ("structured_outputs_config", json!(self.structured_outputs_config)),
            ("xgrammar", json!(self.xgrammar)),
            ("vocab_size", json!(self.vocab_size)),
            ("stop_token_ids", json!(self.stop_token_ids)),
        ];
        override_settings(server, &flags.into_iter().filter(|(_, value)| !value.is_null()).collect());
    }

    /// The tokenizer of the deployment in `--serve`.
    pub(crate) fn tokenizer(&self) -> Option<&str> {
        self.serve.as_ref()?.tokenizer.as_deref()
    }

    /// Reads any form, for the route that was asked for.
    pub(crate) fn reader(&self) -> Reader {
        let reader = Reader::default().with_yaml();
        self.route.map_or(reader, |route| reader.on(route))
    }
}

fn routes() -> impl TypedValueParser<Value = Route> {
    PossibleValuesParser::new(Route::ALL.iter().map(|route| route.name())).try_map(|name| name.parse::<Route>())
}

fn read_object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

fn read_deployment(given: &str) -> Result<Case> {
    let is_file = Path::new(given).exists() && !Path::new(given).is_dir();
    let document = match Reader::default().with_yaml().document(&if is_file { read_text(given)? } else { given.into() })
    {
        Err(_) if !is_file && !given.contains(char::is_whitespace) => bail!("this is no file, and starts no server"),
        read => read?,
    };
    ensure!(document.has_deployment(), "this is {}, not a `vllm serve` line or a deployment", document.recognized());
    document.notes().iter().for_each(|note| terminal::note(format!("--serve: {note}")));
    if document.form() != Form::ServeCommand {
        terminal::note("--serve: Only the settings are used. To use its request too, give this text as FILE.");
    }
    Ok(document.into_case())
}
