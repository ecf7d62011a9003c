//! The reference page of codes, written from the catalogue.

use maskscope_serving::Target;
use maskscope_session::Session;

use crate::{Code, Severity};

/// Every code as Markdown.
pub fn reference() -> String {
    let row =
        |code: Code| format!("| [`{0}`](#{0}) | {1} | {2} |\n", code.name, code.effect.name(), code.severity.name());
    let mut codes: Vec<_> = Code::all().collect();
    codes.sort_by_key(|code| (code.effect, code.severity == Severity::Note, code.name));
    let table: String = codes.iter().copied().map(row).collect();
    let sections: String = codes.iter().map(|code| format!("\n{}", code.page())).collect();
    format!(
        "# Lint codes\n\n\
         Generated from the catalogue in `crates/lint/src/codes`; see [lint](lint.md) for the command.\n\
         Each message and witness below is what lint gives for the example.\n\n\
         | code | effect | severity |\n| --- | --- | --- |\n{table}{sections}"
    )
}

impl Code {
    /// This code's section of the reference, as Markdown.
    pub fn page(&self) -> String {
        let Self { name, rule, harm, cure, .. } = self;
        format!(
            "## {name}\n\n{rule}\n\n**Harm.** {harm}\n\n**Cure.** {cure}\n{}",
            self.worked_example().unwrap_or_default()
        )
    }

    fn worked_example(&self) -> Option<String> {
        let (excerpt, case) = (self.excerpt()?, self.example()?);
        let outputs: Vec<_> = serde_json::from_value(case["outputs"].clone()).unwrap_or_default();
        let target = Target::read(&case["server"]).ok()?;
        let lint =
            crate::lint(&mut Session::new(&case["request"], &target, &self.example_tokenizer(), None).ok()?, &outputs);
        let finding = lint.findings.into_iter().find(|finding| finding.code == self.name)?;
        let witness = finding.witness.map(|text| {
            let lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
            format!("\n```text\n{}\n```\n", lines.join("\n"))
        });
        Some(format!("\n{excerpt}\n\n> {}\n{}", finding.message, witness.unwrap_or_default()))
    }
}
