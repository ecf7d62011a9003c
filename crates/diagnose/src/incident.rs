//! The entry point: one case, diagnosed.

use maskscope_analysis::lint::Severity;
use maskscope_analysis::{Backend, Error, Guidance, Tokenizer};
use maskscope_case::Case;

use crate::run::{Run, Tools};
use crate::{Diagnosis, Mark, Outcome, PromptView, Stage, Stages, output, prompt, request};

/// A request, the server that got it, and whatever came of it.
#[derive(Clone, Copy)]
pub struct Incident<'a> {
    case: &'a Case,
    tools: Tools<'a>,
}

impl<'a> Incident<'a> {
    /// `tokenizer` also supplies the chat template, unless the case's `server` has one.
    pub fn new(case: &'a Case, tokenizer: &'a Tokenizer) -> Self {
        Self { case, tools: Tools { tokenizer, guidance: None, now: 0 } }
    }

    /// With llguidance at hand, for the requests that vLLM gives to it.
    #[must_use]
    pub fn with_guidance(self, guidance: &'a dyn Guidance) -> Self {
        Self { tools: Tools { guidance: Some(guidance), ..self.tools }, ..self }
    }

    /// Sets the date that templates print, in seconds since 1970.
    #[must_use]
    pub fn at_time(self, now: i64) -> Self {
        Self { tools: Tools { now, ..self.tools }, ..self }
    }

    /// The prompt stage alone.
    pub fn prompt(&self) -> Result<PromptView, Error> {
        Ok(prompt::view(&self.run()?))
    }

    /// The causes, for the request and for each output. It fails only for a case that cannot be run at all.
    pub fn diagnose(&self) -> Result<Diagnosis, Error> {
        let mut run = self.run()?;
        let observations = self.case.observations();
        let prompt = prompt::view(&run);
        let mut causes = request::causes(&mut run, &prompt, &observations);
        let overview = run.session.overview();
        // An error of the template that is not blamed below may be of another template than the server's.
        let is_flawed = prompt.findings.iter().any(|finding| finding.severity == Severity::Error);
        let stages = Stages {
            request: Mark::known(!matches!(overview.backend, Backend::NotModelled | Backend::Error)),
            prompt: Mark::known(prompt.prompt.is_some() && !is_flawed),
            masks: Mark::known(overview.has_masks),
            reply: Mark::Unknown,
        };
        let (stages, mut notes) = match self.lacks_request() {
            true => (Stages::default(), vec!["There is no request, so no schema is checked.".to_owned()]),
            false => (stages, request::notes(&run, &prompt, &observations)),
        };
        let known = output::Known { causes: &causes, stages, prompt: &prompt };
        let diagnosed = observations.iter().map(|seen| output::diagnose(&mut run, seen, &known));
        let (mut outputs, have_calls): (Vec<_>, Vec<_>) = diagnosed.collect::<Result<_, _>>()?;
        // What would keep the model from calling a tool has evidently not.
        let spared = causes.extract_if(.., |cause| have_calls.contains(&true) && request::prevents_calls(cause));
        let spared = spared.filter(|cause| cause.stage == Stage::Prompt);
        notes.extend(spared.map(|cause| format!("A tool was called all the same, though: {}", cause.message)));
        outputs.iter_mut().for_each(|output: &mut Outcome| output.stages = output.stages.blaming(&causes));
        Ok(Diagnosis { stages: stages.blaming(&causes), causes, outputs, notes })
    }

    fn run(&self) -> Result<Run<'a>, Error> {
        let mut server = self.case.server.clone();
        if let Some(settings) = server.as_object_mut() {
            settings.entry("route").or_insert(self.case.route.name().into());
        }
        let request =
            if self.lacks_request() { request::implied(&self.case.observations()) } else { self.case.request.clone() };
        Run::new(request, server, self.tools)
    }

    fn lacks_request(&self) -> bool {
        self.case.request.as_object().is_none_or(serde_json::Map::is_empty)
    }
}
