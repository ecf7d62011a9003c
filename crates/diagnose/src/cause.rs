//! Builds a [`Cause`].

use maskscope_reply::{Blame, Mode, Strike};

use crate::{Cause, Circumstances, Remedy, Stage, Symptom, cure};

/// How many characters of the user's text a sentence quotes.
const EXCERPT: usize = 80;

/// What settles most doubts about a saved reply.
pub(crate) const TOKEN_IDS: &str =
    "Send the request again with `\"return_token_ids\": true`, and diagnose that reply: it holds what the model wrote.";

impl Cause {
    pub(crate) fn new(stage: Stage, code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        let (evidence, remedy, settle, pointer, span, step) = Default::default();
        let (code, message, fix) = (code.to_owned(), message.into(), fix.into());
        Self {
            stage,
            code,
            certain: true,
            prevented: false,
            message,
            evidence,
            fix,
            remedy,
            settle,
            pointer,
            span,
            step,
        }
    }

    /// A cause that is named and cured as `symptom` is.
    pub(crate) fn of_symptom(
        stage: Stage,
        symptom: Symptom,
        message: impl Into<String>,
        known: &Circumstances,
    ) -> Self {
        Self::new(stage, &symptom.code().replace('_', "-"), message, cure(symptom, known).1)
    }

    /// A cause that is named and cured as one of the parsers' rules is.
    pub(crate) fn of_strike(strike: &Strike, mode: Mode) -> Self {
        let stage = match strike.blame {
            Blame::Request => Stage::Request,
            Blame::Model => Stage::Model,
            Blame::Limit => Stage::Limit,
            _ => Stage::Parser,
        };
        let cause = Self {
            span: Some(strike.span.clone()),
            ..Self::new(stage, strike.rule.code(), &strike.message, &strike.cure)
        };
        cause.because((mode == Mode::Whole).then_some("A streamed reply is spared."))
    }

    /// Adds evidence: one sentence as an `Option`, or several.
    pub(crate) fn because(mut self, evidence: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence.extend(evidence.into_iter().map(Into::into));
        self
    }

    pub(crate) fn at(self, pointer: Option<impl Into<String>>) -> Self {
        Self { pointer: pointer.map(Into::into).or(self.pointer), ..self }
    }

    /// Marks it as uncertain, with what would settle it.
    pub(crate) fn unless(self, settle: impl Into<String>) -> Self {
        Self { certain: false, settle: Some(settle.into()), ..self }
    }

    /// A checked change takes the place of the general advice.
    pub(crate) fn cured_by(self, remedy: Option<Remedy>) -> Self {
        match remedy {
            Some(remedy) => Self { fix: format!("{}.", remedy.fix.title), remedy: Some(remedy), ..self },
            None => self,
        }
    }
}

/// The start of a text.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The end of a text.
pub(crate) fn ending(text: &str) -> String {
    match text.char_indices().nth_back(EXCERPT / 2) {
        Some((start, _)) if start > 0 => format!("…{}", &text[start..]),
        _ => text.to_owned(),
    }
}

/// "`a`, `b` and `c`".
pub(crate) fn listed(names: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match quoted.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => quoted.concat(),
    }
}
