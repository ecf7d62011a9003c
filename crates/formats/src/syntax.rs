//! How a family spells calls. One description serves the tag, the reader and the writer.

/// Stands for a call's index in [`Syntax::after_name`].
pub(crate) const INDEX: char = '\0';

/// The text of an output with calls, from left to right.
#[derive(Debug)]
pub(crate) struct Syntax {
    /// What the chat template puts ahead of the calls.
    pub(crate) prefix: &'static str,
    pub(crate) section_begin: &'static str,
    /// The marker that a reader looks for: a part of `before_name`.
    pub(crate) opener: &'static str,
    pub(crate) before_name: &'static str,
    pub(crate) after_name: &'static str,
    pub(crate) arguments: Arguments,
    pub(crate) call_end: &'static str,
    /// What the grammar takes between two calls.
    pub(crate) separator: &'static str,
    pub(crate) section_end: &'static str,
}

impl Syntax {
    pub(crate) const PLAIN: Self = Self {
        prefix: "",
        section_begin: "",
        opener: "",
        before_name: "",
        after_name: "",
        arguments: Arguments::Json,
        call_end: "",
        separator: "",
        section_end: "",
    };

    pub(crate) fn has_channels(&self) -> bool {
        matches!(self.arguments, Arguments::Message)
    }
}

#[derive(Debug)]
pub(crate) enum Arguments {
    Json,
    /// JSON, as a member of an object that also holds the name.
    Enveloped,
    /// JSON, as the content of a message on a channel.
    Message,
    /// One element for each argument.
    Pairs(Pairs),
}

/// The spelling of one argument in an XML-like family.
#[derive(Debug)]
pub(crate) struct Pairs {
    /// XGrammar's name for this style.
    pub(crate) style: &'static str,
    pub(crate) before_key: &'static str,
    pub(crate) after_key: &'static str,
    pub(crate) typing: Typing,
    /// What follows the type attribute, where there is one.
    pub(crate) after_type: &'static str,
    /// Written on both sides of a value, and no part of it.
    pub(crate) framing: &'static str,
    pub(crate) end: &'static str,
    /// Written between two arguments.
    pub(crate) between: &'static str,
    /// Written after the last argument.
    pub(crate) after_last: &'static str,
}

impl Pairs {
    pub(crate) const PLAIN: Self = Self {
        style: "",
        before_key: "",
        after_key: "",
        typing: Typing::BySchema,
        after_type: "",
        framing: "",
        end: "",
        between: "",
        after_last: "",
    };
}

/// How a reader knows whether a value is a bare string or JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Typing {
    BySchema,
    /// An attribute is `true` for a string, else `false`.
    IsString,
    /// An attribute names the JSON type. Names and keys are escaped as XML attributes.
    TypeName,
}

/// `text` as the value of an XML attribute.
pub fn escape_attribute(text: &str) -> String {
    text.replace('&', "&amp;").replace('"', "&quot;")
}

pub(crate) fn unescape_attribute(text: &str) -> String {
    text.replace("&quot;", "\"").replace("&amp;", "&")
}
