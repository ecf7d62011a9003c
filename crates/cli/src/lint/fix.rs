//! `--fix`: applies fixes to the user's own text, and keeps those that do no harm under any target.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use maskscope_analysis::Tokenizer;
use maskscope_analysis::lint::{self, Fix, FixError, Lint, Severity};
use maskscope_case::{Document, Edit};
use maskscope_schema::pointer;

use super::project::NamedTarget;
use super::{Run, baseline, readable, under};
use crate::input::{self, CaseArgs, Input, LLGUIDANCE};
use crate::{files, terminal};

/// One fix often uncovers another, and a batch that fails is tried again in halves.
const MAX_ATTEMPTS: usize = 40;

/// The text so far, under one target.
struct Draft<'a> {
    target: &'a NamedTarget,
    tokenizer: Tokenizer,
    document: Document,
    lint: Lint,
}

pub(super) fn apply(run: &mut Run, source: &CaseArgs, mut input: Input, targets: &[NamedTarget]) -> Result<Input> {
    if input.cases.iter().any(Result::is_err) {
        return Ok(input);
    }
    let path = Path::new(&source.file);
    ensure!(path.is_file(), "--fix rewrites a file, and {} is not one", input.name);
    let [Ok(document)] = &mut input.cases[..] else { bail!("--fix takes one case, and {} holds several", input.name) };
    let draft = |target| {
        let document = under(target, document, &source.server);
        let tokenizer = source.load_tokenizer(document.case(), &mut run.tokenizers)?;
        let lint = input::session(document.case(), &tokenizer)?.lint(&document.case().outputs);
        Ok(Draft { target, tokenizer, document, lint })
    };
    let drafts = targets.iter().map(draft).collect::<Result<_>>().with_context(|| input.name.clone())?;
    let applied = search(run, &input.name, drafts);
    if applied.is_empty() {
        terminal::note(format!("nothing was changed in {}", input.name));
        return Ok(input);
    }
    let edits: Vec<_> = applied.iter().flat_map(|fix| fix.edits.clone()).collect();
    let fixed = document.edited(&edits)?;
    input.text = input.text.replacen(document.text(), fixed.text(), 1);
    // Replacing a file needs no permission to write to it, so ask.
    ensure!(!fs::metadata(path)?.permissions().readonly(), "cannot write {}: it is read-only", input.name);
    files::replace(path, input.text.as_bytes())?;
    applied.iter().for_each(|fix| terminal::note(format!("fixed: {}", fix.title)));
    readable::print_diff(&mut anstream::stderr().lock(), document.text(), fixed.text(), usize::MAX)?;
    *document = fixed;
    Ok(input)
}

/// The fixes to make, in order.
fn search(run: &Run, name: &str, mut drafts: Vec<Draft>) -> Vec<Fix> {
    let (mut applied, mut tried, mut most) = (Vec::new(), Vec::new(), usize::MAX);
    for _ in 0..MAX_ATTEMPTS {
        let batch = without_clashes(wanted(run, name, &drafts).into_iter().filter(|fix| !tried.contains(fix)), most);
        if batch.is_empty() {
            return applied;
        }
        match drafts.iter().map(|draft| draft.after(&batch)).collect() {
            Ok(better) => {
                drafts = better;
                applied.extend(batch.clone());
                tried.extend(batch);
            }
            Err(_) if batch.len() > 1 => most = batch.len() / 2,
            Err(error) => {
                terminal::note(format!("left out: {}, since {error}", batch[0].title));
                tried.extend(batch);
                most = usize::MAX;
            }
        }
    }
    terminal::note("more may be fixable; run --fix again");
    applied
}

impl Draft<'_> {
    fn after(&self, fixes: &[Fix]) -> Result<Self, FixError> {
        let fixed =
            LLGUIDANCE.with(|engine| lint::apply(&self.document, fixes, &self.lint, &self.tokenizer, Some(engine)))?;
        Ok(Self { target: self.target, tokenizer: self.tokenizer.clone(), document: fixed.document, lint: fixed.lint })
    }
}

/// The first permitted fix of each error and warning that is neither allowed nor accepted.
fn wanted(run: &Run, name: &str, drafts: &[Draft]) -> Vec<Fix> {
    let is_permitted = |fix: &Fix| fix.is_safe() || (run.args.change_meaning && fix.settings.is_empty());
    let open = drafts.iter().flat_map(move |draft| {
        let scope = baseline::Scope { file: name, target: draft.target.name.as_deref() };
        let regraded = draft.lint.findings.iter().filter_map(|finding| run.policy.regraded(finding.clone()));
        regraded.filter(move |finding| !run.baseline.as_ref().is_some_and(|it| it.accepts(scope, finding)))
    });
    open.filter(|it| it.severity != Severity::Note)
        .filter_map(move |it| it.fixes.into_iter().find(is_permitted))
        .collect()
}

/// At most `most` fixes, leaving for later any that touches an object that another does.
fn without_clashes(fixes: impl Iterator<Item = Fix>, most: usize) -> Vec<Fix> {
    let meet = |a: &str, b: &str| pointer::is_within(a, b) || pointer::is_within(b, a);
    let mut batch: Vec<Fix> = Vec::new();
    for fix in fixes {
        let clashes = |other: &Fix| scopes(other).any(|a| scopes(&fix).any(|b| meet(a, b)));
        if batch.len() < most && !batch.iter().any(clashes) {
            batch.push(fix);
        }
    }
    batch
}

fn scopes(fix: &Fix) -> impl Iterator<Item = &str> {
    let edits = fix.edits.iter();
    edits.map(|(Edit::Set { pointer: at, .. } | Edit::Insert { pointer: at, .. } | Edit::Remove { pointer: at })| {
        pointer::parent(at)
    })
}
