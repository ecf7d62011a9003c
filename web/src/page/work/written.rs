//! Outputs that the stepper wrote as token ids, because their text would be split otherwise.
//!
//! Ids mean nothing to another tokenizer, so these turn back into text when it changes. Ids that the user pasted stay
//! ids: they are right, and it is the tokenizer that is being corrected.

use leptos::prelude::*;
use maskscope_case::Output;
use serde::{Deserialize, Serialize};

use crate::state::App;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written {
    output: Output,
    tokenizer: String,
    text: String,
}

impl App {
    pub(crate) fn note_written(self, output: &Output, text: String) {
        if matches!(output, Output::TokenIds(_)) {
            let written = Written { output: output.clone(), tokenizer: self.tokenizer.name.get_untracked(), text };
            self.written.write_value().push(written);
        }
    }

    /// What to save with the case.
    pub(super) fn written_outputs(self) -> Vec<Written> {
        let (outputs, all) = (self.outputs.read_untracked(), self.written.read_value());
        let present = all.iter().filter(|written| outputs.iter().any(|each| each.output == written.output));
        present.map(|written| Written { text: maskscope_case::redact(&written.text), ..written.clone() }).collect()
    }

    pub(super) fn respell_outputs(self) {
        let tokenizer = self.tokenizer.name.get_untracked();
        let all = self.written.read_value();
        let text_of = |output: &Output| {
            let written = all.iter().rfind(|written| written.output == *output)?;
            (written.tokenizer != tokenizer).then(|| Output::Text(written.text.clone()))
        };
        if self.outputs.read_untracked().iter().any(|each| text_of(&each.output).is_some()) {
            for each in self.outputs.write().iter_mut() {
                if let Some(text) = text_of(&each.output) {
                    each.output = text;
                }
            }
        }
    }
}
