//! Hands the constraint to XGrammar, and settles where the grammar starts.

use maskscope_schema::{pointer, subschemas};
use serde_json::Value;

use super::{Decider, template_kwargs};
use crate::compile::{Candidate, is_known_format};
use crate::reasoning::Ends;
use crate::{Backend, Cause, Constraint, Decision, Reason};

const REASONING_FLAG: &str = "--reasoning-parser";
/// Keywords for which SGLang refuses a plain schema, since XGrammar would ignore them.
const REFUSED: &str =
    "contains dependentRequired dependentSchemas else if maxContains minContains multipleOf not then uniqueItems";

impl Decider<'_> {
    pub(super) fn compile(&mut self) -> Result<(), Reason> {
        match &mut self.decision.constraint {
            None => return Ok(()),
            Some(Constraint::Json { compact, .. }) => {
                *compact = self.target.flags.config().disable_any_whitespace == Some(true);
            }
            // What is not EBNF gets a second try as Lark.
            Some(constraint) => {
                if let Constraint::Ebnf(text) = &*constraint
                    && self.compilers.xgrammar(constraint).is_err()
                    && self.compilers.xgrammar(&Constraint::Lark(text.clone())).is_ok()
                {
                    *constraint = Constraint::Lark(text.clone());
                }
            }
        }
        (self.decision.reached_backend, self.decision.specials_are_text) = (true, true);
        let Decision { constraint: Some(constraint), anchors, tools, .. } = &self.decision else { return Ok(()) };
        let candidate = Candidate { constraint, anchors, tools };
        if let Constraint::Json { schema, .. } = constraint
            && let Some((pointer, keyword)) = first_refused(schema)
        {
            return Err(candidate.blame(Cause::Uncompilable, &pointer, |whose| {
                format!("SGLang refuses {whose}, because XGrammar would not enforce its `{keyword}`.")
            }));
        }
        self.compilers.xgrammar(constraint).map_err(|failure| candidate.refused_by("XGrammar", &failure))?;
        let text = format!("XGrammar compiles the {}.", constraint.noun());
        self.decision.backend = Backend::Xgrammar;
        self.decision.note(Reason::new(Cause::Backend, text));
        Ok(())
    }

    pub(super) fn wait_for_reasoning(&mut self) {
        let Some(name) = self.target.flags.reasoning_parser_name() else { return };
        if self.decision.constraint.is_none() || self.covers_reasoning {
            return;
        }
        let Some((parser, Ends::At(gate))) = self.target.reasoning_parser().map(|parser| (parser, parser.ends)) else {
            let text = format!("Where `{name}` sees reasoning end is not modelled, so give only the output after it.");
            return self.decision.note(Reason::new(Cause::NotModelled, text).flag(REASONING_FLAG));
        };
        let (reasons, _) = parser.switch.read(&template_kwargs(self.body, self.target));
        self.decision.reasoning = reasons.then_some(gate);
        let text = if reasons {
            gate.describe()
        } else {
            "The grammar binds from the first token: thinking is off.".to_owned()
        };
        self.decision.note(Reason::new(Cause::Reasoning, text).flag(REASONING_FLAG));
        let text = format!(
            "SGLang learns from the chat template what turns thinking on. It is assumed to be as `{name}` expects."
        );
        self.decision.note(Reason::new(Cause::Assumed, text).flag(REASONING_FLAG));
    }
}

/// The first keyword for which a plain schema is refused, and a pointer to it. Schemas in a tag are not checked.
fn first_refused(root: &Value) -> Option<(String, &'static str)> {
    subschemas(root).find_map(|(at, schema)| {
        let has = |keyword: &&str| schema.get(keyword).is_some();
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let may_be_string = types.iter().any(|name| name.is_null() || name == "string");
        // A string takes one of a format, a pattern and a length.
        let length = ["minLength", "maxLength"].into_iter().find(has);
        let second_rule = ["format", "pattern"].into_iter().filter(has).chain(length).nth(1);
        let unknown_format = Some("format").filter(|format| has(format) && !is_known_format(&schema["format"]));
        let keyword = REFUSED.split(' ').find(has).or(unknown_format.or(second_rule).filter(|_| may_be_string))?;
        Some((pointer::join(&at, keyword), keyword))
    })
}
