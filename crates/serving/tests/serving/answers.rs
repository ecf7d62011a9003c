//! Compares decisions with the answers of a real server, as `tests/releases/ask.py` writes them.

use maskscope_serving::{AssumeCompiles, Backend, Cause, PromptReasoning, Target, Version};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Default)]
pub(crate) struct Report {
    /// How many requests and reasoning parsers were compared.
    pub(crate) requests: usize,
    pub(crate) gates: usize,
    /// The kind of each difference, and an example.
    pub(crate) differences: Vec<(String, String)>,
}

/// `known` is the release whose rules are held against the answers, if not their own.
pub(crate) fn compare(requests: &str, answers: &str, known: Option<Version>) -> Report {
    let lines = |text: &str| text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let (requests, answers) = (lines(requests), lines(answers));
    let (head, answers) = answers.split_first().expect("the first line describes the release");
    let mut target = Target::read(&head["server"]).unwrap();
    target.release = known.unwrap_or(target.release);
    let mut report = Report::default();
    report.release(&target, head);
    for answer in answers {
        match answer["case"].as_u64() {
            Some(index) => report.request(&target, &requests[index as usize], answer),
            None => report.gate(&target, head, answer),
        }
    }
    report
}

impl Report {
    fn release(&mut self, target: &Target, head: &Value) {
        if head["xgrammar"] != target.xgrammar().to_string() {
            self.differences
                .push((format!("XGrammar is {}, not {}", head["xgrammar"], target.xgrammar()), String::new()));
        }
        let tool_parsers: Vec<_> = target.tool_parsers().iter().map(|parser| json!(parser.name)).collect();
        let reasoning_parsers: Vec<_> = target.reasoning_parsers().iter().map(|parser| json!(parser.name)).collect();
        for (list, ours) in [("tool_parsers", tool_parsers), ("reasoning_parsers", reasoning_parsers)] {
            let theirs = head[list].as_array().unwrap();
            let new = theirs.iter().filter(|name| !ours.contains(name)).map(|name| format!("{name} is new in {list}"));
            let gone =
                ours.iter().filter(|name| !theirs.contains(name)).map(|name| format!("{name} is gone from {list}"));
            self.differences.extend(new.chain(gone).map(|kind| (kind, String::new())));
        }
    }

    fn request(&mut self, release: &Target, case: &Value, answer: &Value) {
        let mut target = release.clone().on(case["route"].as_str().unwrap().parse().unwrap());
        target.flags = serde_json::from_value(answer["flags"].clone()).unwrap();
        let decision = target.decide(&case["request"], &mut AssumeCompiles);
        // We claim nothing for a parser without rules, nor for a part of the request that is marked as assumed.
        let is_assumed =
            decision.reasons.iter().any(|reason| reason.cause == Cause::Assumed && reason.pointer.is_some());
        let is_unknown = target.flags.tool_call_parser.is_some() && target.tool_parser().is_none();
        if is_assumed || is_unknown || decision.backend == Backend::NotModelled {
            return;
        }
        self.requests += 1;
        let never_starts = decision.backend == Backend::None && decision.constraint.is_some();
        let difference = match decision.built().map(|built| in_order(&built, false)) {
            Err(_) if answer["backend"] == "error" => return,
            Err(refusal) => format!("is served, though we say: {}", refusal.text),
            Ok(_) if answer["backend"] == "error" => "is refused".to_owned(),
            Ok(ours) => match (answer.get("built"), answer["digest"].as_str(), answer["backend"].as_str()) {
                (Some(theirs), ..) if let Some(at) = first_difference(&ours, &in_order(theirs, false)) => {
                    format!("builds another constraint{at}")
                }
                (_, Some(theirs), _) if digest(&ours) != theirs => "builds another constraint".to_owned(),
                (.., Some(theirs)) if theirs != decision.backend.name() && !never_starts => format!("goes to {theirs}"),
                _ => return,
            },
        };
        let example = format!("{} {}", answer["flags"], case["request"]);
        self.differences.push((format!("A {} request {difference}", target.route), example));
    }

    fn gate(&mut self, release: &Target, head: &Value, answer: &Value) {
        let mut target = release.clone();
        target.flags.reasoning_parser = answer["reasoning_parser"].as_str().map(str::to_owned);
        let decide = |kwargs: &Value| {
            let request = json!({"structured_outputs": {"regex": "a"}, "chat_template_kwargs": kwargs});
            target.decide(&request, &mut AssumeCompiles)
        };
        let decisions: Vec<_> = head["switches"].as_array().unwrap().iter().map(decide).collect();
        let is_unknown = |decision: &maskscope_serving::Decision| decision.reason(Cause::NotModelled).is_some();
        let is_assumed =
            decisions[0].reasons.iter().any(|reason| reason.cause == Cause::Assumed && reason.flag.is_some());
        let Some(parser) = target.reasoning_parser().filter(|_| !is_assumed && !decisions.iter().any(is_unknown))
        else {
            return;
        };
        self.gates += 1;
        let waits = decisions.iter().map(|decision| decision.reasoning.is_some() || decision.backend == Backend::None);
        let closes = |ending: &&Value| parser.reasoning_in(ending.as_str().unwrap()) == Some(PromptReasoning::Closed);
        let ends: Value = head["endings"].as_array().unwrap().iter().filter(closes).cloned().collect();
        // An end that is several plain tokens needs the model's own tokenizer to be found.
        let ends = if answer["ends"] == json!([]) { json!([]) } else { ends };
        let ours = json!({"reasoning_parser": parser.name, "waits": Vec::from_iter(waits.map(u8::from)), "ends": ends});
        if ours != *answer {
            let kind = format!("`{}` starts the grammar elsewhere", parser.name);
            self.differences.push((kind, format!("{answer}, not {ours}")));
        }
    }
}

/// Sorts every object's keys but a schema's properties, whose order decides the grammar.
fn in_order(value: &Value, keeps_order: bool) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| in_order(item, false)).collect(),
        Value::Object(members) => {
            let mut members = Vec::from_iter(members);
            members.sort_by_key(|(key, _)| (!keeps_order).then_some(*key));
            members.into_iter().map(|(key, member)| (key.clone(), in_order(member, key == "properties"))).collect()
        }
        other => other.clone(),
    }
}

fn digest(value: &Value) -> String {
    Sha256::digest(value.to_string())[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The two texts around the first place where they part.
fn first_difference(ours: &Value, theirs: &Value) -> Option<String> {
    let (ours, theirs) = (ours.to_string(), theirs.to_string());
    let same = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| text.chars().skip(same.saturating_sub(24)).take(64).collect::<String>();
    (ours != theirs).then(|| format!(": `{}`, not `{}`", excerpt(&theirs), excerpt(&ours)))
}
