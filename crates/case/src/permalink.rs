//! The first release's view of a [`Link`].

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Document, Link, LinkError, Output, ReadError};

/// A [`Link`] on the chat route, with bare outputs. Each method is that of `Link`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permalink {
    /// The request as it was typed, in any form. It need not be readable.
    pub text: String,
    /// An object of settings, or null.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub server: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokenizer: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    /// The index of the selected output.
    pub output: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// The name of the open view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<String>,
}

impl Permalink {
    /// Unlike [`Link::of`], this leaves the settings as they are.
    pub fn of(document: &Document) -> Self {
        Self { server: document.case().server.clone(), ..Link::of(document).into() }
    }

    pub fn is_link(text: &str) -> bool {
        Link::is_link(text)
    }

    pub fn parse(link: &str) -> Result<Self, LinkError> {
        Link::parse(link).map(Self::from)
    }

    pub fn fragment(&self) -> Result<String, LinkError> {
        self.link().fragment()
    }

    pub fn url(&self, page: &str) -> Result<String, LinkError> {
        self.link().url(page)
    }

    pub fn redacted(&self) -> Self {
        self.link().redacted().into()
    }

    pub fn document(&self) -> Result<Document, ReadError> {
        self.link().document()
    }

    pub fn bug_report(&self, page: &str, summary: &str) -> String {
        self.link().bug_report(page, summary)
    }

    fn link(&self) -> Link {
        self.clone().into()
    }
}

impl From<Permalink> for Link {
    fn from(Permalink { text, server, tokenizer, outputs, output, step, view }: Permalink) -> Self {
        let outputs = outputs.into_iter().map(Into::into).collect();
        Self { text, server, tokenizer, outputs, output, step, view, ..Self::default() }
    }
}

impl From<Link> for Permalink {
    fn from(Link { text, server, tokenizer, outputs, output, step, view, .. }: Link) -> Self {
        let outputs = outputs.into_iter().map(|observation| observation.output).collect();
        Self { text, server, tokenizer, outputs, output, step, view }
    }
}
