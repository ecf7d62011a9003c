//! vLLM's choice between XGrammar, guidance and Outlines.

use maskscope_formats::containers;

use super::{Change, Decider, screen};
use crate::compile::Candidate;
use crate::{Answer, Backend, BackendSetting, Cause, Compilers, Constraint, Decision, Reason, Version};

const BACKEND_FLAG: &str = "--structured-outputs-config.backend";
const WHITESPACE_FLAG: &str = "--structured-outputs-config.disable_any_whitespace";
const SCHEMA_DEPTH: usize = 64;
const TAG_DEPTH: usize = 80;

impl Decider<'_> {
    /// Hands the built constraint to a backend.
    pub(super) fn pick_backend(&mut self) -> Result<(), Reason> {
        let setting = self.target.flags.config().backend.unwrap_or_default();
        self.apply_whitespace_setting(setting)?;
        let Decision { constraint: Some(constraint), anchors, tools, .. } = &self.decision else { return Ok(()) };
        let candidate = Candidate { constraint, anchors, tools };
        let mut attempt = Attempt { candidate, release: self.release, compilers: self.compilers };
        attempt.check_depth()?;
        let is_lark = matches!(constraint, Constraint::Lark(_));
        let picked = attempt.pick(setting);
        self.decision.refused_by_outlines = picked.is_err()
            && setting == BackendSetting::Auto
            && matches!(constraint, Constraint::Json { schema, .. } if has_patterns(schema));
        self.decision.reached_backend = true;
        let (backend, reason) = picked?;
        self.decision.backend = backend;
        self.decision.note(reason);
        if setting == BackendSetting::Auto && !self.release.has(Change::BackendPerRequest) {
            let since = Change::BackendPerRequest.since();
            let text = format!("Before {since}, a server keeps the backend that its first constrained request picked.");
            self.decision.note(Reason::new(Cause::Version, text).flag(BACKEND_FLAG));
        }
        if is_lark && backend == Backend::Xgrammar && !self.release.has(Change::XGrammarReadsLark) {
            let since = Change::XGrammarReadsLark.since();
            let text = format!("Before {since}, vLLM converts Lark itself. It is assumed to read it as XGrammar does.");
            self.decision.note(Reason::new(Cause::Assumed, text));
        }
        Ok(())
    }

    /// Whether XGrammar takes the output format on its own.
    pub(super) fn check_answer(&mut self, answer: &Answer) -> Result<(), Reason> {
        let candidate = Candidate { constraint: &answer.constraint, anchors: &answer.anchors(), tools: &[] };
        let mut attempt = Attempt { candidate, release: self.release, compilers: self.compilers };
        attempt.check_depth()?;
        attempt.xgrammar()
    }

    fn apply_whitespace_setting(&mut self, setting: BackendSetting) -> Result<(), Reason> {
        let reason = |cause, text| Reason::new(cause, text).flag(WHITESPACE_FLAG);
        if self.target.flags.config().disable_any_whitespace != Some(true) {
            return Ok(());
        }
        if !matches!(setting, BackendSetting::Xgrammar | BackendSetting::Guidance) {
            let text = "vLLM starts with `disable_any_whitespace` only if the backend is set to xgrammar or guidance.";
            return Err(reason(Cause::InvalidServer, text));
        }
        match &mut self.decision.constraint {
            Some(Constraint::Json { compact, .. }) => {
                *compact = true;
                let text = "JSON must be compact, with no whitespace between its tokens.";
                self.decision.note(reason(Cause::Whitespace, text));
            }
            Some(Constraint::StructuralTag(_)) if setting == BackendSetting::Xgrammar => {
                self.decision.note(reason(Cause::Ignored, "`disable_any_whitespace` does not reach structural tags."));
            }
            _ => {}
        }
        Ok(())
    }
}

fn has_patterns(schema: &serde_json::Value) -> bool {
    screen::subschemas(schema).any(|(_, part)| part.get("patternProperties").is_some())
}

/// One constraint, offered to the backends.
struct Attempt<'a> {
    candidate: Candidate<'a>,
    release: Version,
    compilers: &'a mut dyn Compilers,
}

impl Attempt<'_> {
    /// The backend that serves the constraint, and the reason for it.
    fn pick(&mut self, setting: BackendSetting) -> Result<(Backend, Reason), Reason> {
        let (backend, name) = match setting {
            BackendSetting::Outlines => self.outlines().map(|()| (Backend::Outlines, "Outlines"))?,
            BackendSetting::Guidance => self.guidance().map(|()| (Backend::Guidance, "guidance"))?,
            BackendSetting::Xgrammar => self.xgrammar().map(|()| (Backend::Xgrammar, "XGrammar"))?,
            BackendSetting::Auto => {
                let text = format!("XGrammar compiles the {}.", self.candidate.constraint.noun());
                let first = self.xgrammar().map(|()| (Backend::Xgrammar, Reason::new(Cause::Backend, text)));
                return first.or_else(|refusal| self.second_choice(&refusal));
            }
        };
        Ok((backend, Reason::new(Cause::Backend, format!("The server always uses {name}.")).flag(BACKEND_FLAG)))
    }

    /// vLLM makes one more attempt, never two.
    fn second_choice(&mut self, first: &Reason) -> Result<(Backend, Reason), Reason> {
        let continued = |cause, more: &str| Reason { cause, text: format!("{} {more}", first.text), ..first.clone() };
        let (backend, more, attempt) = match self.candidate.constraint {
            Constraint::StructuralTag(_) => {
                let more = "vLLM's error does not name this cause; for tools it reads \
                            \"Invalid grammar specification: 'triggers'\".";
                return Err(continued(Cause::Uncompilable, more));
            }
            Constraint::Json { schema, .. } if has_patterns(schema) => {
                (Backend::Outlines, "Since the schema has `patternProperties`, it goes to Outlines.", self.outlines())
            }
            _ => (Backend::Guidance, "vLLM uses guidance instead.", self.guidance()),
        };
        attempt.map_err(|second| continued(Cause::Uncompilable, &second.text))?;
        Ok((backend, continued(Cause::Backend, more)))
    }

    fn xgrammar(&mut self) -> Result<(), Reason> {
        let candidate = &self.candidate;
        if let Constraint::Json { schema, .. } = candidate.constraint
            && let Some((pointer, what)) = screen::first_screened(schema, self.release)
        {
            return Err(candidate.blame(Cause::Uncompilable, &pointer, |whose| {
                format!("vLLM does not give {whose} to XGrammar, because of {what}.")
            }));
        }
        self.compilers.xgrammar(candidate.constraint).map_err(|failure| candidate.refused_by("XGrammar", &failure))
    }

    fn guidance(&mut self) -> Result<(), Reason> {
        let candidate = &self.candidate;
        if matches!(candidate.constraint, Constraint::StructuralTag(tag) if tag.get("structures").is_none()) {
            let text = "Guidance takes only the legacy form of structural tag, so tool tags need XGrammar.";
            return Err(Reason::new(Cause::InvalidServer, text).flag(BACKEND_FLAG));
        }
        self.compilers.guidance(candidate.constraint).map_err(|failure| candidate.refused_by("Guidance", &failure))
    }

    fn outlines(&mut self) -> Result<(), Reason> {
        let candidate = &self.candidate;
        if let Constraint::StructuralTag(_) | Constraint::Ebnf(_) | Constraint::Lark(_) = candidate.constraint {
            let text = format!("Outlines takes no {}.", candidate.constraint.noun());
            return Err(Reason::new(Cause::InvalidServer, text).flag(BACKEND_FLAG));
        }
        self.compilers.outlines(candidate.constraint).map_err(|failure| candidate.refused_by("Outlines", &failure))
    }

    fn check_depth(&self) -> Result<(), Reason> {
        let (document, limit, counted) = match self.candidate.constraint {
            _ if !self.release.has(Change::NestingLimit) => return Ok(()),
            Constraint::Json { schema, .. } => (schema, SCHEMA_DEPTH, ""),
            Constraint::StructuralTag(tag) => (tag, TAG_DEPTH, ", counting the tag around it"),
            _ => return Ok(()),
        };
        let Some((pointer, ..)) = containers(document).find(|&(_, depth, _)| depth > limit) else { return Ok(()) };
        Err(self.candidate.blame(Cause::TooDeep, &pointer, |whose| {
            format!("Objects and arrays nest more than {limit} levels deep in {whose}{counted}.")
        }))
    }
}
