//! Maskscope's side of the differential check in `tests/differential`.
//!
//! The argument is XGrammar's version; one with no dialect gets the newest. The first line of input is the vocabulary,
//! as lists of bytes. Each other line is a case with walks, and gets one line in answer: the masks of each walk in hex,
//! the exported EBNF and the caveats on what is not modelled, or else the error.

#[path = "../tests/grammar/probe.rs"]
mod probe;

use maskscope_grammar::{Dialect, ErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::probe::{Probe, Source};

#[derive(Deserialize)]
struct Case {
    #[serde(flatten)]
    source: Source,
    walks: Vec<Vec<u32>>,
    export: bool,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dialect = std::env::args().nth(1).and_then(|version| Dialect::of_version(&version)).unwrap_or_default();
    let mut lines = std::io::stdin().lines();
    let probe = Probe::new(serde_json::from_str(&lines.next().ok_or("the vocabulary is missing")??)?);
    for line in lines {
        println!("{}", answer(&probe, dialect, &serde_json::from_str(&line?)?));
    }
    Ok(())
}

fn answer(probe: &Probe, dialect: Dialect, case: &Case) -> Value {
    let grammar = match case.source.compile(dialect) {
        Ok(grammar) => grammar,
        Err(error) if error.kind == ErrorKind::Refused => return json!({"refused": error.message}),
        Err(error) => return json!({"declined": error.message}),
    };
    let token_id = |text: &str| probe.index.vocabulary().find(text).map(|token| token.0);
    let ebnf = case.export.then(|| grammar.to_ebnf(token_id).ok());
    let unmodelled = grammar.caveats().into_iter().filter(|caveat| caveat.dialects.is_none());
    let warnings = Vec::from_iter(unmodelled.map(|caveat| caveat.message));
    let hex = |mask: &Vec<u8>| mask.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(digit).collect::<String>();
    match probe.masks(grammar, &case.walks) {
        Ok(walks) => {
            let masks: Vec<Vec<_>> = walks.iter().map(|masks| masks.iter().map(hex).collect()).collect();
            json!({"masks": masks, "ebnf": ebnf, "warnings": warnings})
        }
        Err(error) => json!({"refused": error.to_string()}),
    }
}

fn digit(nibble: u8) -> char {
    b"0123456789abcdef"[usize::from(nibble)].into()
}
