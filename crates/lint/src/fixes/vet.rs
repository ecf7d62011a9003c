//! Withdraws each fix after which the server would refuse the request.
//!
//! A rewrite can bring a keyword that was ignored before the compiler for the first time, and so can marking a tool
//! strict. Only asking the server's rules again tells.

use maskscope_case::Edit;
use maskscope_schema::pointer;
use maskscope_serving::{Backend, Target};
use maskscope_session::decide;
use serde_json::{Map, Value, json};

use super::pointer_of;
use crate::{Finding, Fix, Severity};

/// The bytes of request that are compiled anew. Past this, and for notes, only [`crate::apply`] checks a fix.
const BUDGET: usize = 4 << 20;

pub(crate) fn withdraw_refused(findings: &mut [Finding], request: &Value, target: &Target) {
    let fields = request.as_object().into_iter().flatten();
    let frame = fields.filter(|(field, _)| *field != "tools").map(|(field, value)| (field.clone(), value.clone()));
    let mut vet = Vet { request, frame: frame.collect(), server: target.to_value(), budget: BUDGET, known: Vec::new() };
    for finding in findings.iter_mut().filter(|finding| finding.severity != Severity::Note) {
        finding.fixes.retain(|fix| !vet.is_refused(fix));
    }
}

struct Vet<'a> {
    request: &'a Value,
    /// The request without its tools.
    frame: Map<String, Value>,
    server: Value,
    budget: usize,
    /// The fixes to the whole request, which many findings share.
    known: Vec<(Fix, bool)>,
}

impl Vet<'_> {
    fn is_refused(&mut self, fix: &Fix) -> bool {
        if self.budget == 0 {
            return false;
        }
        if let Some((request, fix)) = self.with_one_tool(fix) {
            return self.refuses(request, &fix);
        }
        if let Some((_, is_refused)) = self.known.iter().find(|(known, _)| known == fix) {
            return *is_refused;
        }
        let is_refused = self.refuses(self.request.clone(), fix);
        self.known.push((fix.clone(), is_refused));
        is_refused
    }

    /// For a fix within one tool: a request with that tool alone, and the fix as it applies there.
    fn with_one_tool(&self, fix: &Fix) -> Option<(Value, Fix)> {
        let index = pointer::steps(pointer_of(fix.edits.first()?)).nth(1)?;
        let at = pointer::join("/tools", &index);
        let mut moved = fix.clone();
        for Edit::Set { pointer, .. } | Edit::Insert { pointer, .. } | Edit::Remove { pointer } in &mut moved.edits {
            *pointer = format!("/tools/0/{}", pointer.strip_prefix(&at)?.strip_prefix('/')?);
        }
        let mut request = Value::from(self.frame.clone());
        request["tools"] = json!([self.request.pointer(&at)?]);
        // A `tool_choice` may name other tools.
        (!request["tool_choice"].is_object()).then_some((request, moved))
    }

    fn refuses(&mut self, mut request: Value, fix: &Fix) -> bool {
        self.budget = self.budget.saturating_sub(request.to_string().len());
        let mut server = self.server.clone();
        let target = fix.apply_to(&mut request, &mut server).ok().and_then(|()| Target::read(&server).ok());
        target.is_none_or(|target| decide(&request, &target, None).backend == Backend::Error)
    }
}
