//! Tries awkward text in a free string. Any such string would do, so each fault is reported once for a request.

use maskscope_session::text;
use serde_json::Value;

use super::{AT_ONCE, Search, Spot, Trial};
use crate::Kind;

/// How many strings of a request are tried, until one takes every text.
const MAX_STRINGS: usize = 3;

const AWKWARD: [&str; 3] = ["if (a < b) { c[0] &amp; é }}", "    two\nlines\n", r#"say "hi" in C:\new"#];

impl Search<'_, '_> {
    /// `plain` has an ordinary string at the spot.
    pub(super) fn test_strings(&mut self, spot: &Spot, plain: &Trial) {
        let shape = spot.site.shape(0);
        if self.general.strings_tried == MAX_STRINGS
            || ["enum", "const", "pattern", "format"].iter().any(|it| shape.get(it).is_some())
        {
            return;
        }
        // These trials are the request's, and must not use up those of the first tool.
        let own_trials = std::mem::replace(&mut self.trials, usize::MAX);
        self.general.strings_tried += 1;
        self.test_closers(spot, plain);
        let mut taken = 0;
        for text in AWKWARD.map(Value::from) {
            if let Some(trial) = self.trial(spot.site.embed(text.clone()), 1, 1) {
                self.test_text(spot, &text, &trial);
                taken += 1;
            }
        }
        if taken == AWKWARD.len() {
            self.general.strings_tried = MAX_STRINGS;
        }
        self.trials = own_trials;
    }

    fn test_closers(&mut self, spot: &Spot, plain: &Trial) {
        let written = plain.arguments.pointer(&spot.site.place()).and_then(Value::as_str).unwrap_or_default();
        let Some((_, tail)) = plain.output.rsplit_once(written) else { return };
        let mut closers: Vec<_> =
            self.receiver.handler.markers().into_iter().filter(|it| it.len() > 2 && tail.contains(it)).collect();
        closers.sort_by_key(|closer| tail.rfind(closer));
        for closer in closers {
            if self.general.reported.contains(&Kind::MarkerInString) {
                return;
            }
            let Some(trial) = self.trial(spot.site.embed(format!("Calls end with {closer} here").into()), 1, AT_ONCE)
            else {
                continue;
            };
            if self.fault(&spot.site, &trial).is_some() {
                let (place, closer) = (self.subject.describe(&spot.pointer), text::quote(closer));
                let message =
                    format!("If a string such as {place} holds {closer}, vLLM loses the call or its arguments.");
                self.prove(Kind::MarkerInString, self.subject.locate(&spot.pointer), message, &trial, None);
            }
        }
    }

    fn test_text(&mut self, spot: &Spot, text: &Value, trial: &Trial) {
        let (message, chunk) = match self.fault(&spot.site, trial) {
            Some(fault) => (self.describe(spot, text, trial, &fault), None),
            None if !self.spoils_stream(trial, &trial.parsed) => return self.test_chunks(spot, trial),
            // Ordinary values break the stream too, so the text need not be the cause.
            None if self.general.reported.contains(&Kind::StreamDiffers) => return,
            None => (self.describe_stream(trial, &trial.parsed, "a token at a time"), Some(1)),
        };
        if !self.general.reported.contains(&Kind::StringChanged) {
            self.prove(Kind::StringChanged, self.subject.locate(&spot.pointer), message, trial, chunk);
        }
    }
}
