//! The styles in which a model writes arguments, and the syntax that each has at each depth.

use crate::dialect::Dialect;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Style {
    #[default]
    Json,
    Gemma,
    Qwen,
    Minimax,
    MinimaxM3,
    DeepSeek,
    DeepSeek41,
    Glm,
    KimiK3,
    Cohere,
}

/// How a value is written where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Syntax {
    Json,
    /// A whole JSON value that other text follows.
    EmbeddedJson,
    /// JSON with bare keys, and strings between markers.
    Gemma,
    /// The top of an XML style: an object is a run of parameters.
    Arguments,
    /// The value of such a parameter: a string is raw text, and anything else is JSON.
    Parameter,
    /// Markup at every depth, with a type on each value.
    Cohere,
    /// Markup at every depth, with elements named after their keys.
    Minimax,
}

pub(super) const GEMMA_QUOTE: &str = "<|\"|>";

impl Style {
    pub(crate) fn named(name: &str) -> Option<Style> {
        Some(match name {
            "json" => Style::Json,
            "gemma" => Style::Gemma,
            "qwen_xml" => Style::Qwen,
            "minimax_xml" => Style::Minimax,
            "minimax_m3_xml" => Style::MinimaxM3,
            "deepseek_xml" => Style::DeepSeek,
            "deepseek_v4_1_xml" => Style::DeepSeek41,
            "glm_xml" => Style::Glm,
            "kimi_k3_xml" => Style::KimiK3,
            "cohere_xml" => Style::Cohere,
            _ => return None,
        })
    }

    /// The first release that has the style.
    pub(crate) fn since(self) -> Dialect {
        match self {
            Style::Json | Style::Qwen | Style::Minimax | Style::DeepSeek | Style::Glm => Dialect::V0_2_3,
            Style::KimiK3 | Style::Cohere => Dialect::V0_2_6,
            Style::MinimaxM3 | Style::DeepSeek41 => Dialect::V0_2_7,
            Style::Gemma => Dialect::V0_2_9,
        }
    }

    /// What is wrong with these exclusions in this style, if anything.
    pub(crate) fn refuses_excludes(self, excludes: &[&str]) -> Option<&'static str> {
        let padded = |text: &&str| text.trim_matches([' ', '\t', '\n', '\r']).len() < text.len();
        match self {
            Style::Json | Style::Gemma => None,
            Style::Cohere | Style::MinimaxM3 => (!excludes.is_empty()).then_some("is not supported in this style"),
            _ => excludes.iter().any(padded).then_some("must not start or end with whitespace in an XML style"),
        }
    }

    pub(super) fn outermost(self, embedded: bool) -> Syntax {
        match self {
            Style::Json if embedded => Syntax::EmbeddedJson,
            Style::Json => Syntax::Json,
            Style::Gemma => Syntax::Gemma,
            Style::Cohere => Syntax::Cohere,
            Style::MinimaxM3 => Syntax::Minimax,
            _ => Syntax::Arguments,
        }
    }

    /// The markup before and after a parameter's key.
    pub(super) fn around_key(self) -> (&'static str, &'static str) {
        match self {
            Style::Json | Style::Gemma => ("", ""),
            Style::Qwen => ("<parameter=", ">"),
            Style::Minimax => ("<parameter name=\"", "\">"),
            Style::MinimaxM3 => ("]<]minimax[>[<", ">"),
            Style::DeepSeek => ("<｜DSML｜parameter name=\"", "\""),
            Style::DeepSeek41 => ("<｜DSML｜ parameter name=\"", "\""),
            Style::Glm => ("<arg_key>", "</arg_key>"),
            Style::KimiK3 => ("<|open|>argument key=\"", "\""),
            Style::Cohere => ("<cofl:value name=\"", "\""),
        }
    }

    /// What ends a raw string, and so cannot be in one.
    pub(super) fn closer(self) -> &'static str {
        match self {
            Style::Json => "\"",
            Style::Gemma => GEMMA_QUOTE,
            Style::Qwen | Style::Minimax => "</parameter>",
            Style::MinimaxM3 => "]<]minimax[>[",
            Style::DeepSeek => "</｜DSML｜parameter>",
            Style::DeepSeek41 => "</｜DSML｜ parameter>",
            Style::Glm => "</arg_value>",
            Style::KimiK3 => "<|close|>argument<|sep|>",
            Style::Cohere => "</cofl:value>",
        }
    }

    /// A key as its markup spells it.
    pub(super) fn escape_key(self, key: &str) -> String {
        let quoted = || key.replace('&', "&amp;").replace('"', "&quot;");
        match self {
            Style::KimiK3 => quoted(),
            Style::Cohere => quoted().replace('<', "&lt;").replace('>', "&gt;"),
            _ => key.to_owned(),
        }
    }
}

impl Syntax {
    /// The syntax of an object's or an array's members.
    pub(super) fn inner(self) -> Syntax {
        match self {
            Syntax::Arguments => Syntax::Parameter,
            Syntax::Parameter | Syntax::EmbeddedJson => Syntax::Json,
            same => same,
        }
    }

    /// The syntax of an object's own braces and keys.
    pub(super) fn of_objects(self) -> Syntax {
        if matches!(self, Syntax::Parameter | Syntax::EmbeddedJson) { Syntax::Json } else { self }
    }

    /// Whether strings are written with no quotes or escapes.
    pub(super) fn has_raw_strings(self) -> bool {
        !matches!(self, Syntax::Json | Syntax::EmbeddedJson | Syntax::Gemma)
    }
}
