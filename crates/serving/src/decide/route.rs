//! Hands the built constraint to a backend, and settles how it meets the tokens.

use super::Decider;
use crate::backend::{BACKEND_FLAG, Candidate};
use crate::{BackendSetting, Cause, Constraint, Decision, Reason, reasoning};

const WHITESPACE_FLAG: &str = "--structured-outputs-config.disable_any_whitespace";

impl Decider<'_> {
    pub(super) fn route(&mut self) -> Result<(), Reason> {
        let setting = self.server.config().backend.unwrap_or_default();
        self.apply_whitespace_setting(setting)?;
        let Decision { constraint: Some(constraint), anchors, tools, .. } = &self.decision else { return Ok(()) };
        let candidate = Candidate { constraint, anchors, tools };
        if self.version.has_latest_rules() {
            candidate.check_depth()?;
        }
        let (backend, reason) = candidate.route(setting, self.compilers)?;
        self.decision.backend = backend;
        self.note(reason);
        if setting == BackendSetting::Auto && !self.version.has_latest_rules() {
            let text = "Before 0.35, a server keeps the backend that its first constrained request picked.";
            self.note(Reason::new(Cause::Version, text).flag(BACKEND_FLAG));
        }
        Ok(())
    }

    fn apply_whitespace_setting(&mut self, setting: BackendSetting) -> Result<(), Reason> {
        let reason = |cause, text| Reason::new(cause, text).flag(WHITESPACE_FLAG);
        if self.server.config().disable_any_whitespace != Some(true) {
            return Ok(());
        }
        if !matches!(setting, BackendSetting::Xgrammar | BackendSetting::Guidance) {
            let text = "vLLM starts with `disable_any_whitespace` only if the backend is set to xgrammar or guidance.";
            return Err(reason(Cause::InvalidServer, text));
        }
        match &mut self.decision.constraint {
            Some(Constraint::Json { compact, .. }) => {
                *compact = true;
                self.note(reason(Cause::Whitespace, "JSON must be compact, with no whitespace between its tokens."));
            }
            Some(Constraint::StructuralTag(_)) if setting == BackendSetting::Xgrammar => {
                self.note(reason(Cause::Ignored, "`disable_any_whitespace` does not reach structural tags."));
            }
            _ => {}
        }
        Ok(())
    }

    /// Settles how the grammar meets the tokens: which are special, which stop, and where it starts.
    pub(super) fn bind(&mut self, stop_tokens: Vec<u32>) -> Result<(), Reason> {
        let Some(constraint) = &self.decision.constraint else { return Ok(()) };
        let full_vocabulary = matches!(constraint, Constraint::StructuralTag(_) | Constraint::Lark(_));
        self.decision.specials_are_text = full_vocabulary || !self.version.has_latest_rules();
        if !stop_tokens.is_empty() {
            let reason = if self.version.uses_request_stop_tokens() {
                self.decision.request_stop_tokens = stop_tokens;
                Reason::new(Cause::StopTokens, "The request's stop tokens are masked until the output may end.")
            } else {
                Reason::new(Cause::Ignored, "Before 0.28, the grammar does not know the request's stop tokens.")
            };
            self.note(reason.at("/stop_token_ids"));
        }
        let (gate, reason) = reasoning::gate_for(self.body, self.server)?;
        self.decision.reasoning = gate;
        self.decision.reasons.extend(reason);
        Ok(())
    }
}
