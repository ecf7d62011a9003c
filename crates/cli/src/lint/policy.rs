//! `--deny` and `--allow`: which findings are errors, and which are dropped.

use anyhow::{Result, anyhow};
use maskscope_analysis::lint::{Code, Effect, Finding, Lint, Severity};

#[derive(clap::Args)]
pub(super) struct Policy {
    /// Make these findings errors: codes, effects such as leak, or the severities warning and note
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = selector)]
    deny: Vec<String>,

    /// Drop these findings. Against --deny, a code beats an effect, and an effect beats a severity
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = selector)]
    allow: Vec<String>,
}

impl Policy {
    pub(super) fn new(deny: &[String], allow: &[String]) -> Result<Self> {
        let checked = |names: &[String]| {
            names.iter().map(|name| selector(name).map_err(|error| anyhow!("`{name}`: {error}"))).collect::<Result<_>>()
        };
        Ok(Self { deny: checked(deny)?, allow: checked(allow)? })
    }

    /// Both policies. Where they list the same name, `other` decides.
    pub(super) fn overridden_by(mut self, other: &Self) -> Self {
        self.deny.retain(|name| !other.allow.contains(name));
        Self { deny: [&self.deny[..], &other.deny].concat(), allow: [&self.allow[..], &other.allow].concat() }
    }

    /// Raises and drops findings, and ranks them again.
    pub(super) fn regrade(&self, findings: &mut Vec<Finding>) {
        let mut lint = Lint::default();
        lint.findings.extend(findings.drain(..).filter_map(|finding| self.regraded(finding)));
        lint.rank();
        *findings = lint.findings;
    }

    /// `None` if it is dropped.
    pub(super) fn regraded(&self, mut finding: Finding) -> Option<Finding> {
        let is_in = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
        let names = [finding.code.as_str(), finding.effect.name(), finding.severity.name()];
        match names.into_iter().find(|name| is_in(&self.deny, name) || is_in(&self.allow, name)) {
            Some(name) if is_in(&self.deny, name) => finding.severity = Severity::Error,
            Some(_) => return None,
            None => {}
        }
        Some(finding)
    }
}

fn selector(name: &str) -> Result<String> {
    let is_effect = name == Effect::Unproven.name() || Code::all().any(|code| code.effect.name() == name);
    if !is_effect && ![Severity::Warning, Severity::Note].iter().any(|severity| severity.name() == name) {
        code(name)?;
    }
    Ok(name.to_owned())
}

pub(super) fn code(name: &str) -> Result<Code> {
    Code::named(name).ok_or_else(|| {
        let near = Code::nearest(name).map(|code| format!("; did you mean `{}`?", code.name));
        anyhow!("no finding has this code{}", near.unwrap_or_default())
    })
}
