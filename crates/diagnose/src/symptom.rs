//! The names of what can be wrong with a reply.

use serde::{Deserialize, Serialize};

use crate::cause::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Symptom {
    MalformedJson,
    /// The model wrote a sound call, and the server's parser returned none.
    UnparsedCall,
    SchemaMiss,
    MissingArgument,
    InventedArgument,
    UnknownTool,
    NoCall,
    CutOff,
    WrongValue,
    WrongTool,
    UnwantedCall,
    NoQuestion,
    EmptyReply,
    /// The server ended the output because it repeated itself.
    Repetition,
    /// The same call, with the same arguments, more than once.
    RepeatedCall,
    /// A value holds a piece of the format's own markup.
    MarkupInValue,
}

impl Symptom {
    pub const ALL: &[Self] = &[
        Self::MalformedJson,
        Self::UnparsedCall,
        Self::SchemaMiss,
        Self::MissingArgument,
        Self::InventedArgument,
        Self::UnknownTool,
        Self::NoCall,
        Self::CutOff,
        Self::WrongValue,
        Self::WrongTool,
        Self::UnwantedCall,
        Self::NoQuestion,
        Self::EmptyReply,
        Self::Repetition,
        Self::RepeatedCall,
        Self::MarkupInValue,
    ];

    /// The name in result files and thresholds.
    pub fn code(self) -> &'static str {
        self.names().0
    }

    pub fn label(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::MalformedJson => ("malformed_json", "malformed JSON"),
            Self::UnparsedCall => ("unparsed_call", "call not parsed"),
            Self::SchemaMiss => ("schema_miss", "schema miss"),
            Self::MissingArgument => ("missing_argument", "missing argument"),
            Self::InventedArgument => ("invented_argument", "invented argument"),
            Self::UnknownTool => ("unknown_tool", "unknown tool"),
            Self::NoCall => ("no_call", "silent no-tool reply"),
            Self::CutOff => ("cut_off", "cut off by length"),
            Self::WrongValue => ("wrong_value", "wrong value"),
            Self::WrongTool => ("wrong_tool", "wrong tool"),
            Self::UnwantedCall => ("unwanted_call", "unwanted call"),
            Self::NoQuestion => ("no_question", "no question asked"),
            Self::EmptyReply => ("empty_reply", "empty reply"),
            Self::Repetition => ("repetition", "ended for repetition"),
            Self::RepeatedCall => ("repeated_call", "repeated call"),
            Self::MarkupInValue => ("markup_in_value", "markup in a value"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub symptom: Symptom,
    /// A sentence on this instance of it.
    pub detail: String,
}

impl Finding {
    pub fn missing_argument(tool: &str, name: &str) -> Self {
        Self { symptom: Symptom::MissingArgument, detail: format!("The call to `{tool}` lacks `{name}`.") }
    }

    pub fn invented_argument(tool: &str, name: &str) -> Self {
        let detail = format!("The call to `{tool}` adds `{}`.", excerpt(name));
        Self { symptom: Symptom::InventedArgument, detail }
    }
}
