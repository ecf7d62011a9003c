//! Turns one sample's three generations into verdicts.

use maskscope_analysis::{Enforcement, Error, Session, TokenId};
use maskscope_client::{FaultKind, Generation, Scored};
use maskscope_diagnose::{Circumstances, Examiner, Sign, Symptom, cure};
use maskscope_reply::Handler;
use maskscope_serving::Target;
use serde_json::Value;

use crate::{Answer, Arm, ArmKind, ArmVerdict, Diagnosis, Sample, Serving, Step, masks, replies, request};

/// This many characters of whitespace at the end of an output are a loop, and no layout.
const WHITESPACE_LOOP: usize = 16;

/// One arm's output.
pub(crate) struct Run {
    pub generation: Generation,
    /// The raw text, before any parser.
    pub text: String,
    /// The chat request that the output is parsed for.
    pub request: Value,
    /// For a completion, what the server's parser makes of it, if the server says.
    pub derendered: Option<Generation>,
}

pub(crate) struct Reviewer<'a> {
    pub request: &'a Value,
    /// The server's own settings, which the constrained arm's may exceed.
    pub stated: &'a Target,
    pub examiner: Examiner,
    pub replies: replies::Tally,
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
    pub(crate) fn has_masks(&self) -> bool {
        self.shares_vocabulary && self.session.overview().has_masks
    }

    /// The raw text of `ids`, if we can spell it as the server would.
    pub(crate) fn spell(&self, ids: &[u32]) -> Option<String> {
        let bytes =
            || ids.iter().flat_map(|&id| self.session.vocabulary().bytes(TokenId(id))).copied().collect::<Vec<_>>();
        (self.shares_vocabulary && !ids.is_empty()).then(|| String::from_utf8_lossy(&bytes()).into_owned())
    }

    pub(crate) fn review(&mut self, seed: i64, runs: [Run; 3], scores: &[Scored]) -> Sample {
        let [free, bound, served] = runs.each_ref().map(|run| &run.generation);
        let answers = ArmKind::ALL.map(|kind| self.answer(kind, &runs[kind.index()]));
        let tries_to_call = |answer: &Answer| {
            !answer.calls.is_empty()
                || answer.examine(&self.examiner, false).stray.is_some()
                || self.is_bare_call(answer)
        };
        let call_is_due =
            request::offers_tools(self.request) && (self.tools_dropped || answers.iter().any(tries_to_call));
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

    /// The server's reading of an arm where there is one, which is then held against our prediction.
    fn answer(&mut self, kind: ArmKind, run: &Run) -> Answer {
        let is_served = kind == ArmKind::Served;
        let Some(theirs) = is_served.then_some(&run.generation).or(run.derendered.as_ref()) else {
            return Answer::from_raw(&run.generation, self.session.decision());
        };
        let Generation { token_ids, chunks, finish_reason, fault, .. } = &run.generation;
        if self.shares_vocabulary && fault.is_none() && !token_ids.is_empty() {
            let tokens = maskscope_reply::Generation::new(token_ids.iter().copied().map(TokenId).collect());
            let tokens = tokens.in_chunks(chunks).cut_off(finish_reason.as_deref() == Some("length"));
            let handler = Handler::new(&run.request, self.stated, self.session.vocabulary().clone());
            match handler.and_then(|handler| handler.parse(&tokens)) {
                Ok(predicted) => self.replies.add(kind.label(), &predicted, is_served, theirs),
                Err(error) => self.replies.cannot_predict(format!("Here {error}.")),
            }
        }
        Answer::parsed_by_server(theirs, &run.text)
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

    fn arm(&mut self, kind: ArmKind, Run { generation, text, .. }: &Run, answer: &Answer) -> Arm {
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
        let examination = answer.examine(&self.examiner, call_is_due);
        let tools = || self.session.overview().tools.iter().map(|tool| tool.enforcement);
        let is_bound =
            arm.kind == ArmKind::Constrained || (arm.kind == ArmKind::Served && serving == Serving::Constrained);
        let is_allowed = arm.masks.as_ref().map_or(is_bound, |masks| masks.refused_step.is_none());
        let has_tools = request::offers_tools(self.request);
        let suppresses = has_tools && tools().all(|tool| tool == Enforcement::Unreachable);
        let mut known = Circumstances::default();
        known.tools_dropped = self.tools_dropped;
        known.suppressed = is_bound && suppresses;
        known.prevented = !is_bound && !is_allowed && !suppresses && serving == Serving::Constrained;
        known.passed_full_grammar =
            is_allowed && tools().all(|tool| matches!(tool, Enforcement::Pinned | Enforcement::Unreachable));
        known.has_tools = has_tools;
        known.bare_call = self.is_bare_call(answer);
        known.ends_in_whitespace = is_bound && arm.text.len() - arm.text.trim_end().len() >= WHITESPACE_LOOP;
        let diagnose = |Sign { symptom, detail, .. }| {
            let (layer, cure) = cure(symptom, &known);
            Diagnosis { symptom, detail, layer, cure: cure.to_owned() }
        };
        arm.verdict = verdict(&examination.signs, answer);
        arm.schema_valid = examination.schema_valid;
        arm.diagnoses = examination.signs.into_iter().map(diagnose).collect();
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
            None if saw_mask => (Serving::Constrained, "The server's logprobs for it show a mask at work."),
            None if self.rendered != Serving::Unknown => (self.rendered, "/render shows it."),
            None if follows_grammar && was_forced => (Serving::Constrained, "It took the constrained arm's path."),
            None => (Serving::Unknown, "Nothing in its output needed a mask."),
        };
        (serving, evidence.to_owned())
    }
}

fn verdict(signs: &[Sign], answer: &Answer) -> ArmVerdict {
    match signs.first().map(|sign| sign.symptom) {
        None if answer.calls.is_empty() => ArmVerdict::Answer,
        None => ArmVerdict::ValidCall,
        Some(Symptom::CutOff | Symptom::Repetition) => ArmVerdict::CutOff,
        Some(Symptom::NoCall | Symptom::EmptyReply | Symptom::UnparsedCall) => ArmVerdict::NoCall,
        Some(_) => ArmVerdict::Invalid,
    }
}
