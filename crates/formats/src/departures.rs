//! The ways in which a server's tag can differ from a family's standard one.

/// Each field is one named departure. With none, a tag is as vLLM 0.35 builds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Departures {
    /// Where calls stand anywhere in the text, `required` takes only calls, with no text between or after them.
    pub required_takes_no_text: bool,
    /// DeepSeek V4 may write text and more sections after its first section of calls.
    pub several_sections: bool,
    /// A tool that is not strict takes any object, not any JSON.
    pub free_arguments_are_objects: bool,
    /// A GLM tool that is not strict takes any arguments, instead of an outline of them.
    pub no_outline: bool,
    /// GLM's outline holds arrays and objects to JSON, and each type of a list on its own.
    pub outline_types_everything: bool,
    /// Kimi K3's reply may hold the family's own markers.
    pub markers_in_reply: bool,
    /// In a Kimi K3 property, a `$ref` that aims outside the definitions is left dangling.
    pub dangling_refs: bool,
    /// Harmony's recipient has its space behind it, not ahead, and a final message in JSON needs `<|constrain|>`.
    pub space_after_recipient: bool,
    /// `<|call|>` may close Harmony's last message inside the grammar.
    pub call_ends_message: bool,
}
