//! `--fix`: applies fixes to the user's own text, lints again, and keeps only what did no harm.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use maskscope_analysis::lint::{Effect, Fix, Lint, Severity};
use maskscope_case::{Document, Edit};

use super::{Args, readable, report};
use crate::input::Input;
use crate::terminal;
use crate::tokenizers::Tokenizers;

/// One fix often uncovers another, and a batch that fails is tried again in halves.
const MAX_ATTEMPTS: usize = 40;

pub(super) fn apply(args: &Args, input: &mut Input, tokenizers: &mut Tokenizers) -> Result<()> {
    ensure!(Path::new(&args.case.file).is_file(), "--fix rewrites a file, and {} is not one", input.name);
    let [Ok(document)] = &mut input.cases[..] else { bail!("--fix takes one case, and {} holds several", input.name) };
    let original = document.text().to_owned();
    let mut lint = report(args, document.case(), tokenizers)?.lint;
    let (mut applied, mut tried, mut most) = (Vec::new(), Vec::new(), usize::MAX);
    for _ in 0..MAX_ATTEMPTS {
        let batch = next_batch(args, &lint, &tried, most);
        if batch.is_empty() {
            break;
        }
        let outcome = edited(args, document, &batch).and_then(|after| {
            let lint = report(args, after.case(), tokenizers).ok()?.lint;
            Some((after, lint))
        });
        match outcome.filter(|(_, after)| refusals(after) <= refusals(&lint)) {
            Some(better) => {
                (*document, lint) = better;
                applied.extend(batch.iter().map(|fix| fix.title.clone()));
                tried.extend(batch);
            }
            None if batch.len() > 1 => most = batch.len() / 2,
            None => {
                terminal::note(format!("left out, since vLLM would then refuse the request: {}", batch[0].title));
                tried.extend(batch);
                most = usize::MAX;
            }
        }
    }
    if applied.is_empty() {
        terminal::note("nothing was changed");
        return Ok(());
    }
    input.text = input.text.replacen(&original, document.text(), 1);
    fs::write(&args.case.file, &input.text).with_context(|| format!("cannot write {}", input.name))?;
    let mut err = anstream::stderr().lock();
    for title in applied {
        terminal::note(format!("fixed: {title}"));
    }
    Ok(readable::print_diff(&mut err, &original, document.text(), usize::MAX)?)
}

/// The first permitted fix of each error and warning, leaving for later any that touches what another does.
fn next_batch(args: &Args, lint: &Lint, tried: &[Fix], most: usize) -> Vec<Fix> {
    let is_permitted = |fix: &&Fix| fix.is_safe() || (args.change_meaning && fix.settings.is_empty());
    let serious = lint.findings.iter().filter(|finding| finding.severity != Severity::Note);
    let mut batch: Vec<Fix> = Vec::new();
    for fix in serious.filter_map(|finding| finding.fixes.iter().find(is_permitted)).filter(|fix| !tried.contains(fix))
    {
        let meet = |a: &str, b: &str| format!("{a}/").starts_with(&format!("{b}/"));
        let clashes = |other: &Fix| scopes(other).any(|a| scopes(fix).any(|b| meet(a, b) || meet(b, a)));
        if batch.len() < most && !batch.iter().any(clashes) {
            batch.push(fix.clone());
        }
    }
    batch
}

/// The objects that a fix changes.
fn scopes(fix: &Fix) -> impl Iterator<Item = &str> {
    fix.edits.iter().map(|(Edit::Set { pointer, .. } | Edit::Insert { pointer, .. } | Edit::Remove { pointer })| {
        pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
    })
}

fn edited(args: &Args, document: &Document, batch: &[Fix]) -> Option<Document> {
    let edits: Vec<_> = batch.iter().flat_map(|fix| fix.edits.clone()).collect();
    let mut after = args.case.server.reader().document(&document.edit(&edits).ok()?).ok()?;
    args.case.server.apply(&mut after.case_mut().server);
    Some(after)
}

fn refusals(lint: &Lint) -> usize {
    lint.findings.iter().filter(|finding| finding.effect == Effect::Error || finding.code == "dead-end").count()
}
