//! How calls are spelled in one output.

use crate::Family;
use crate::syntax::{Arguments, Pairs, Syntax};

/// The spelling of an output's calls. It can write them and read them back.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Markup {
    /// A model's own format.
    Family(&'static Family),
    /// A JSON array of `{"name", "parameters"}` objects. It also stands in for formats that are not modelled.
    Json { compact: bool },
    /// Nothing but the arguments of the tool with this index.
    Arguments { tool: usize, compact: bool },
}

impl Markup {
    /// Whether arguments are written as elements with bare strings, rather than as JSON.
    pub fn has_elements(self) -> bool {
        self.pairs().is_some()
    }

    pub(crate) fn syntax(self) -> Option<&'static Syntax> {
        match self {
            Self::Family(family) => Some(&family.syntax),
            Self::Json { .. } | Self::Arguments { .. } => None,
        }
    }

    pub(crate) fn pairs(self) -> Option<&'static Pairs> {
        match &self.syntax()?.arguments {
            Arguments::Pairs(pairs) => Some(pairs),
            Arguments::Json | Arguments::Enveloped | Arguments::Message => None,
        }
    }

    pub(crate) fn has_channels(self) -> bool {
        self.syntax().is_some_and(Syntax::has_channels)
    }
}
