//! The case that a comparison was of: whether it is still the open one, and the way back to it.

use leptos::prelude::*;
use maskscope_case::{Link, Output, override_settings, redact};
use maskscope_live::compare::{Arm, Comparison, Topic};
use serde_json::Value;

use crate::state::App;
use crate::work::Workbench;

pub(super) struct Compared {
    case: Link,
    /// The case's `server`, with whatever the constrained arm had to add.
    settings: Value,
    /// Where the stepper will differ from the comparison.
    caveats: Vec<&'static str>,
}

impl Compared {
    pub(super) fn new(case: Link, comparison: &Comparison, added_message: &str) -> Self {
        let mut settings = case.server.clone();
        override_settings(&mut settings, &comparison.settings);
        let lists_tools =
            comparison.checks.iter().any(|check| check.topic == Topic::Template && check.holds == Some(true));
        let caveats = [
            (!added_message.is_empty()).then_some("The request lacks the message that the comparison added."),
            (lists_tools && settings["chat_template"].is_null())
                .then_some("The prompt here is from the tokenizer's template, and the server may have another."),
        ];
        Self { case, settings, caveats: caveats.into_iter().flatten().collect() }
    }

    /// A saved file does not hold it.
    pub(super) fn has_request(&self) -> bool {
        !self.case.text.is_empty()
    }

    /// What differs in the open case, as a sentence.
    pub(super) fn change(&self, app: App, bench: Workbench) -> Option<&'static str> {
        if self.case.text != redact(&app.text.read()) {
            return Some("The request has changed since this comparison.");
        }
        let is_same = app.server.get() == self.settings || bench.link().redacted().server == self.case.server;
        (!is_same).then_some("The server settings have changed since this comparison.")
    }

    /// Shows an arm's output in the stepper, under the constrained arm's grammar.
    pub(super) fn open(&self, app: App, bench: Workbench, arm: &Arm) {
        // A change of case has a notice of its own, with the way back.
        let is_same_case = !bench.return_to(self.case.clone());
        let before = app.server.get_untracked();
        let is_changed =
            ["tool_call_parser", "tool_strict_level"].iter().any(|flag| before[flag] != self.settings[flag]);
        app.server.set(self.settings.clone());
        let change = is_changed.then_some("The server settings are now those of the constrained arm.");
        let notes = [change.as_slice(), &self.caveats].concat();
        if is_same_case && !notes.is_empty() {
            app.notices.hold(notes.join(" "));
        }

        // The ids are the server's. Our masks have checked them only if the comparison's tokenizer was the server's too.
        let (mut seen, text) = (arm.observation(), without_stop_token(app, &arm.text));
        if arm.masks.is_some() && self.case.tokenizer.as_ref() == Some(&app.tokenizer.name.read_untracked()) {
            app.note_written(&seen.output, text);
        } else {
            seen.output = Output::Text(text);
        }
        bench.add_outputs(vec![seen]);
    }
}

/// To another tokenizer it would be more text.
fn without_stop_token(app: App, text: &str) -> String {
    let overview = app.overview.read_untracked();
    let mut stops = overview.iter().flat_map(|overview| &overview.vocabulary.stop_tokens);
    stops.find_map(|stop| text.strip_suffix(&stop.display)).unwrap_or(text).to_owned()
}
