//! Turns one sample's three generations into verdicts.

use maskscope_analysis::{Enforcement, Error, Session, TokenId};
use serde_json::Value;

use super::layer::{Circumstances, diagnose};
use super::masks;
use super::view::{Arm, ArmVerdict, Sample, Serving, Step};
use crate::answer::Answer;
use crate::arm::ArmKind;
use crate::client::{FaultKind, Generation, Scored};
use crate::diagnosis::{Finding, Symptom, examine};
use crate::request;

/// This many characters of whitespace at the end of an output are a loop, and no layout.
const WHITESPACE_LOOP: usize = 16;

pub(super) struct Reviewer<'a> {
    pub request: &'a Value,
    pub settings: &'a Value,
    /// For the constrained arm's grammar.
    pub session: Session,
    /// Whether the session's token ids are the server's.
    pub shares_vocabulary: bool,
    pub tools_dropped: bool,
    /// What `/render` says of the plain request.
    pub rendered: Serving,
    pub top_tokens: usize,
    /// Why the engine last failed to answer a question about masks.
    pub trouble: Option<Error>,
}

impl Reviewer<'_> {
    pub(super) fn has_masks(&self) -> bool {
        self.shares_vocabulary && self.session.overview().has_masks
    }

    /// The raw text of `ids`, if we can spell it as the server would.
    pub(super) fn spell(&self, ids: &[u32]) -> Option<String> {
        let bytes =
            || ids.iter().flat_map(|&id| self.session.vocabulary().bytes(TokenId(id))).copied().collect::<Vec<_>>();
        (self.shares_vocabulary && !ids.is_empty()).then(|| String::from_utf8_lossy(&bytes()).into_owned())
    }

    pub(super) fn review(&mut self, seed: i64, runs: [(Generation, String); 3], scores: &[Scored]) -> Sample {
        let [(free, _), (bound, _), (served, served_text)] = &runs;
        let answers = [
            Answer::from_raw(free, self.request, self.settings),
            Answer::from_raw(bound, self.request, self.settings),
            Answer::parsed_by_server(served, served_text, self.request, self.settings),
        ];
        let call_is_due = request::offers_tools(self.request)
            && (self.tools_dropped || answers.iter().any(|answer| answer.tries_to_call() || self.is_bare_call(answer)));
        let steps = self.steps(bound, scores);
        let session = self.has_masks().then_some(&mut self.session);
        let parting = masks::parting(session, &free.token_ids, &bound.token_ids, &steps);
        let mut arms = [0, 1, 2].map(|index| self.arm(ArmKind::ALL[index], &runs[index], &answers[index]));
        let (serving, serving_evidence) = self.serving(&arms, served.saw_mask);
        for (arm, answer) in arms.iter_mut().zip(&answers).filter(|(arm, _)| arm.fault.is_none()) {
            self.judge(arm, answer, call_is_due, serving);
        }
        if let Some(step) = parting.as_ref().map(|parting| parting.step) {
            arms.iter_mut().for_each(|arm| arm.parting_span = self.span_after(&free.token_ids[..step], arm));
        }
        Sample { seed, arms, parting, serving, serving_evidence, steps }
    }

    /// The bytes of the arm's next token, if it starts with `shared`.
    fn span_after(&self, shared: &[u32], arm: &Arm) -> Option<(usize, usize)> {
        let next = *arm.token_ids.strip_prefix(shared).filter(|_| self.shares_vocabulary)?.first()?;
        let length = |id: u32| self.session.vocabulary().bytes(TokenId(id)).len();
        let start = shared.iter().copied().map(length).sum();
        Some((arm.text.floor_char_boundary(start), arm.text.ceil_char_boundary(start + length(next))))
    }

    fn steps(&mut self, constrained: &Generation, scores: &[Scored]) -> Vec<Step> {
        let top = self.top_tokens;
        self.ask(|session| masks::steps(session, &constrained.token_ids, scores, top)).unwrap_or_default()
    }

    fn ask<T>(&mut self, question: impl FnOnce(&mut Session) -> Result<T, Error>) -> Option<T> {
        let answer = self.has_masks().then(|| question(&mut self.session))?;
        answer.map_err(|error| self.trouble = Some(error)).ok()
    }

    fn arm(&mut self, kind: ArmKind, (generation, text): &(Generation, String), answer: &Answer) -> Arm {
        let ids = &generation.token_ids;
        let masks = self.ask(|session| masks::check(session, ids)).filter(|_| !ids.is_empty());
        let mut fault = generation.fault.clone();
        let refusal = fault.as_mut().filter(|fault| fault.kind == FaultKind::Refused);
        if let Some((fault, cause)) = refusal.zip(self.session.overview().error.as_ref()) {
            fault.cure.clone_from(&cause.message);
        }
        Arm {
            kind,
            text: text.clone(),
            token_ids: ids.clone(),
            parting_span: None,
            calls: answer.calls.clone(),
            finish_reason: generation.finish_reason.clone(),
            verdict: ArmVerdict::Unfinished,
            schema_valid: None,
            masks,
            diagnoses: Vec::new(),
            timing: generation.timing,
            fault,
        }
    }

    fn judge(&self, arm: &mut Arm, answer: &Answer, call_is_due: bool, serving: Serving) {
        let examination = examine(self.request, answer, call_is_due);
        let tools = || self.session.overview().tools.iter().map(|tool| tool.enforcement);
        let is_bound =
            arm.kind == ArmKind::Constrained || (arm.kind == ArmKind::Served && serving == Serving::Constrained);
        let is_allowed = arm.masks.as_ref().map_or(is_bound, |masks| masks.refused_step.is_none());
        let has_tools = request::offers_tools(self.request);
        let suppresses = has_tools && tools().all(|tool| tool == Enforcement::Unreachable);
        let known = Circumstances {
            tools_dropped: self.tools_dropped,
            suppressed: is_bound && suppresses,
            prevented: !is_bound && !is_allowed && !suppresses && serving == Serving::Constrained,
            passed_full_grammar: is_allowed
                && tools().all(|tool| matches!(tool, Enforcement::Pinned | Enforcement::Unreachable)),
            has_tools,
            bare_call: self.is_bare_call(answer),
            ends_in_whitespace: is_bound && arm.text.len() - arm.text.trim_end().len() >= WHITESPACE_LOOP,
        };
        arm.verdict = verdict(&examination.findings, answer);
        arm.schema_valid = examination.schema_valid;
        arm.diagnoses = examination.findings.into_iter().map(|finding| diagnose(finding, &known)).collect();
    }

    fn is_bare_call(&self, answer: &Answer) -> bool {
        let quotes = |name: &str| answer.content.contains(&format!("\"{name}\""));
        answer.content.contains('{') && request::tool_names(self.request).any(quotes)
    }

    /// Weighs what the plain request did; where that shows nothing, what `/render` says.
    fn serving(&self, [free, bound, served]: &[Arm; 3], saw_mask: bool) -> (Serving, String) {
        let refused = served.masks.as_ref().and_then(|masks| masks.refused_step);
        let follows_grammar = served.fault.is_none() && served.token_ids == bound.token_ids;
        let was_forced = free.masks.as_ref().is_some_and(|masks| masks.refused_step.is_some());
        let (serving, evidence) = match refused {
            Some(step) => {
                let serving = match self.rendered {
                    Serving::Unknown if saw_mask => Serving::OtherGrammar,
                    // A reasoning parser may have held the grammar back.
                    Serving::Constrained => Serving::Unknown,
                    Serving::Unknown if self.top_tokens > 0 => Serving::Unconstrained,
                    known => known,
                };
                return (serving, format!("Its token {} is one that the constrained arm's grammar masks.", step + 1));
            }
            None if served.token_ids.is_empty() => (Serving::Unknown, "The server sent no tokens for it."),
            None if self.rendered == Serving::OtherGrammar => (self.rendered, "/render shows it."),
            None if saw_mask => (Serving::Constrained, "The server's top tokens for it include masked ones."),
            None if self.rendered != Serving::Unknown => (self.rendered, "/render shows it."),
            None if follows_grammar && was_forced => (Serving::Constrained, "It took the constrained arm's path."),
            None => (Serving::Unknown, "Nothing in its output needed a mask."),
        };
        (serving, evidence.to_owned())
    }
}

fn verdict(findings: &[Finding], answer: &Answer) -> ArmVerdict {
    match findings.first().map(|finding| finding.symptom) {
        None if answer.calls.is_empty() => ArmVerdict::Answer,
        None => ArmVerdict::ValidCall,
        Some(Symptom::CutOff) => ArmVerdict::CutOff,
        Some(Symptom::NoCall | Symptom::EmptyReply | Symptom::UnparsedCall) => ArmVerdict::NoCall,
        Some(_) => ArmVerdict::Invalid,
    }
}
