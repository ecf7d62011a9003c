//! The diagnosis of the case, and its prompt.

use maskscope_case::Link;
use maskscope_diagnose::{Diagnosis, Incident, PromptFinding, PromptView, Reasoning};
use maskscope_prompt::{Prompt, SpanKind};
use maskscope_vocab::Vocabulary;
use serde::{Deserialize, Serialize};

use super::{Failure, Pace, Query};
use crate::worker::Workspace;

/// A browser lays out a longer prompt slowly, and nobody reads one on screen.
const SHOWN_BYTES: usize = 100_000;
/// Each token that is set apart is an element of the page.
const MOST_SINGLE_TOKENS: usize = 5_000;

fn incident(workspace: &Workspace) -> Result<Incident<'_>, Failure> {
    let incident =
        Incident::new(workspace.case()?, workspace.tokenizer()).at_time((js_sys::Date::now() / 1000.0) as i64);
    Ok(workspace.guidance().map_or(incident, |guidance| incident.with_guidance(guidance)))
}

#[derive(Serialize, Deserialize)]
pub struct Diagnose;

impl Query for Diagnose {
    type Reply = Diagnosis;
    const PACE: Pace = Pace::Idle;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Diagnosis, Failure> {
        Ok(incident(workspace)?.diagnose()?)
    }
}

/// The incident report, in Markdown.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub link: Link,
    pub page: String,
    pub with_messages: bool,
}

impl Query for Report {
    type Reply = String;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<String, Failure> {
        workspace.current_document()?;
        let diagnosis = incident(workspace)?.diagnose()?;
        Ok(maskscope_diagnose::report(&self.link, &self.page, &diagnosis, self.with_messages))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Render;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rendered {
    pub findings: Vec<PromptFinding>,
    /// Why there is no prompt, unless a finding says so.
    pub absence: Option<String>,
    pub notes: Vec<String>,
    /// `None` without the model's tokenizer.
    pub tokens: Option<usize>,
    /// Each tool's name, pointer and cost in tokens.
    pub costs: Vec<(String, String, usize)>,
    pub passages: Vec<Passage>,
}

/// A stretch of the prompt that comes from one part of the request, or from the template itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub pointer: Option<String>,
    /// Its text, cut where a token ends.
    pub pieces: Vec<String>,
}

impl Query for Render {
    type Reply = Rendered;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Rendered, Failure> {
        let PromptView { prompt, failure, reasoning, findings, .. } = incident(workspace)?.prompt()?;
        let Some(prompt) = prompt else {
            let is_told = |message: &String| findings.iter().any(|finding| finding.cause.message.contains(message));
            let absence = failure.map(|failure| failure.message).filter(|message| !is_told(message));
            return Ok(Rendered { findings, absence, ..Rendered::default() });
        };
        let tools = prompt.spans.iter().filter(|span| span.kind == SpanKind::Tool);
        let costs = tools.filter_map(|span| Some((span.label.clone(), span.pointer.clone(), span.tokens?))).collect();
        let reasoning = reasoning.map(|reasoning| match reasoning {
            Reasoning::Opened => "The prompt opens reasoning, so the output starts within it.",
            Reasoning::Closed => "The prompt closes reasoning, so the output starts after it.",
        });
        let cut = (prompt.text.len() > SHOWN_BYTES)
            .then_some("Only the first 100 KB are shown; `maskscope prompt` prints all.");
        Ok(Rendered {
            passages: passages(&prompt, workspace.tokenizer().vocabulary().map(AsRef::as_ref)),
            tokens: prompt.token_ids.as_ref().map(Vec::len),
            notes: reasoning.into_iter().chain(cut).map(str::to_owned).chain(prompt.notes).collect(),
            absence: None,
            findings,
            costs,
        })
    }
}

fn passages(Prompt { text, token_ids, spans, .. }: &Prompt, vocabulary: Option<&Vocabulary>) -> Vec<Passage> {
    let mut ends = Vec::new();
    if let Some((ids, vocabulary)) = token_ids.as_ref().zip(vocabulary) {
        // A tokenizer that normalizes its input gives tokens that stop matching the text, and is followed that far.
        let mut end = 0;
        for bytes in ids.iter().take(MOST_SINGLE_TOKENS).map(|&id| vocabulary.bytes(id)) {
            if !text.as_bytes()[end..].starts_with(bytes) {
                break;
            }
            end += bytes.len();
            ends.extend(text.is_char_boundary(end).then_some(end));
        }
    }
    let (mut passages, mut done, shown) = (Vec::new(), 0, text.floor_char_boundary(SHOWN_BYTES));
    let mut take = |end: usize, pointer: Option<&String>| {
        let end = text.floor_char_boundary(end.min(shown));
        let within = ends[ends.partition_point(|&cut| cut <= done)..].iter().copied().take_while(|&cut| cut < end);
        if done < end {
            let pieces = within.chain([end]).map(|cut| text[std::mem::replace(&mut done, cut)..cut].to_owned());
            passages.push(Passage { pointer: pointer.cloned(), pieces: pieces.collect() });
        }
    };
    for span in spans {
        take(span.bytes.start, None);
        take(span.bytes.end, Some(&span.pointer));
    }
    take(shown, None);
    passages
}
