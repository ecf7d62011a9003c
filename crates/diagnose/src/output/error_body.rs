//! An error in place of a reply. Servers give no codes, so their messages are known by a phrase.

use maskscope_prompt::SpanKind;

use super::Known;
use crate::history::RAISES;
use crate::request::{self, REFUSED};
use crate::run::Run;
use crate::{Cause, Stage, parsers, remedy};

/// One kind of error: the phrases that mark it, and its cause.
struct Kind {
    phrases: &'static [&'static str],
    stage: Stage,
    code: &'static str,
    message: &'static str,
    fix: &'static str,
}

const CONTEXT_FULL: &str = "context-full";
const NO_PARSER: &str = "no-parser";

const KINDS: [Kind; 9] = [
    Kind {
        phrases: &["unauthorized"],
        stage: Stage::Request,
        code: REFUSED,
        message: "The server does not take the request's key.",
        fix: "Send the key that the server has as `--api-key` or `VLLM_API_KEY`.",
    },
    Kind {
        phrases: &[
            "maximum context length",
            "longer than the maximum model length",
            "'max_completion_tokens' is too large",
            "exceeds the model's maximum context",
            "cannot be greater than max_model_len",
        ],
        stage: Stage::Limit,
        code: CONTEXT_FULL,
        message: "The prompt and `max_tokens` together do not fit the model's context.",
        fix: "Lower `max_tokens`, send fewer tools or messages, or raise the server's `--max-model-len`.",
    },
    Kind {
        phrases: &["requires --enable-auto-tool-choice", "requires --tool-call-parser"],
        stage: Stage::Request,
        code: NO_PARSER,
        message: "The server was started without `--enable-auto-tool-choice` or a tool-call parser, so it refuses tools.",
        fix: "Start it with `--enable-auto-tool-choice` and the model's `--tool-call-parser`.",
    },
    Kind {
        phrases: &["default chat template is no longer allowed"],
        stage: Stage::Prompt,
        code: "no-template",
        message: "The model comes with no chat template.",
        fix: "Start the server with `--chat-template`.",
    },
    Kind {
        phrases: &["only supports single tool-calls"],
        stage: Stage::Prompt,
        code: RAISES,
        message: "The chat template raises an error for a past message with more than one call.",
        fix: "Put each past call in a message of its own, followed by its result.",
    },
    Kind {
        phrases: &[
            "roles must alternate",
            "must be at the beginning",
            "no user query",
            "chat template",
            "jinja2",
            "tool call ids should be",
            "unexpected message role",
            "role not supported",
        ],
        stage: Stage::Prompt,
        code: RAISES,
        message: "The chat template does not take these messages.",
        fix: "Change the messages as the error says, or start the server with a `--chat-template` that takes them.",
    },
    Kind {
        phrases: &[
            "invalid grammar specification",
            "grammar error",
            "not supported by xgrammar",
            "failed to transform",
            "invalid structural tag",
            "failed to compile",
        ],
        stage: Stage::Request,
        code: "grammar-refused",
        message: "The server cannot compile a grammar from the request's schemas.",
        fix: "Run `maskscope lint` with the server's own command, to find the keyword.",
    },
    Kind {
        phrases: &[
            "validation error",
            "field required",
            "input should be",
            "invalid value for `tool_choice`",
            "when using `tool_choice`",
            "does not match any of the specified",
        ],
        stage: Stage::Request,
        code: REFUSED,
        message: "The request does not have the shape that the API demands.",
        fix: "Correct the field that the error names.",
    },
    Kind {
        phrases: &["error in extracting tool call", "error trying to handle streaming tool call"],
        stage: Stage::Parser,
        code: "server-error",
        message: "The tool-call parser failed on what the model wrote.",
        fix: "Send `\"return_token_ids\": true`, and diagnose that reply to see the text.",
    },
];

pub(super) fn cause(run: &Run<'_>, message: &str, known: &Known<'_>) -> Cause {
    recognized(run, message, known)
        .or_else(|| predicted(known, None).map(|cause| cause.because([quote(message)])))
        .unwrap_or_else(|| {
            let fix = "Look for this error in the server's log.";
            let cause = Cause::new(
                Stage::Request,
                "unknown-error",
                "This is an error that these settings do not explain.",
                fix,
            );
            cause
                .because([quote(message)])
                .unless("Give any reply that the client got, the server's command and log, and the model's tokenizer.")
        })
}

/// The cause of a known kind of error. If the case itself predicts one, that has the place and the fix.
pub(super) fn recognized(run: &Run<'_>, message: &str, known: &Known<'_>) -> Option<Cause> {
    let lowered = message.to_lowercase();
    let kind = KINDS.iter().find(|kind| kind.phrases.iter().any(|phrase| lowered.contains(phrase)))?;
    let cause = match predicted(known, Some(kind.stage)).filter(|_| kind.code != NO_PARSER) {
        Some(cause) => Cause { certain: true, settle: None, ..cause },
        None => Cause::new(kind.stage, kind.code, kind.message, kind.fix),
    };
    let cause = cause.because([quote(message)]);
    Some(match kind.code {
        CONTEXT_FULL => cause.because(cost(known)),
        NO_PARSER => cause.cured_by(suggested_parser(run, known)),
        _ if lowered.contains("'triggers'") => cause
            .because(["That message comes from a second backend, tried after XGrammar failed, and hides the cause."]),
        _ => cause,
    })
}

fn predicted(known: &Known<'_>, stage: Option<Stage>) -> Option<Cause> {
    known
        .causes
        .iter()
        .find(|cause| request::is_refusal(cause) && stage.is_none_or(|stage| stage == cause.stage))
        .cloned()
}

fn suggested_parser(run: &Run<'_>, known: &Known<'_>) -> Option<crate::Remedy> {
    let by_template = known.prompt.findings.iter().find(|finding| finding.cause.code == parsers::SUGGESTED);
    let by_flag = || remedy::first(run, run.parser_name().map(remedy::tool_parser), remedy::is_served);
    let mut remedy = by_template.and_then(|finding| finding.cause.remedy.clone()).or_else(by_flag)?;
    remedy.fix.title += " and `--enable-auto-tool-choice`";
    Some(remedy)
}

fn cost(known: &Known<'_>) -> Option<String> {
    let prompt = known.prompt.prompt.as_ref()?;
    let tools: usize =
        prompt.spans.iter().filter(|span| span.kind == SpanKind::Tool).filter_map(|span| span.tokens).sum();
    Some(format!("The prompt has {} tokens, of which the tools take {tools}.", prompt.token_ids.as_ref()?.len()))
}

fn quote(message: &str) -> String {
    format!("The server says: {:.300}", message.trim())
}

/// The arguments that Ollama quotes when it cannot read a call.
pub(super) fn quoted_arguments(message: &str) -> Option<&str> {
    Some(message.split_once("tool call: raw='")?.1.rsplit_once("', err=")?.0)
}
