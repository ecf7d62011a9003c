//! Cases of the differential check, each with the CRC-32 of XGrammar's masks along its walks, or none if XGrammar
//! refuses it. `scripts/differential --cases 60 --walks 2 --length 50 --record FILE` writes them.

use maskscope_grammar::{Dialect, ErrorKind, Grammar};
use serde::Deserialize;

use crate::probe::{Probe, Source};

const RECORDED: &str = include_str!("recorded.jsonl");

#[derive(Deserialize)]
struct Case {
    #[serde(flatten)]
    source: Source,
    walks: Vec<Vec<u32>>,
    crc32: Option<u32>,
}

fn probe(recorded: &str) -> Probe {
    Probe::new(serde_json::from_str(recorded.lines().next().unwrap()).unwrap())
}

fn cases(recorded: &str) -> impl Iterator<Item = (Case, &str)> {
    recorded.lines().skip(1).map(|line| (serde_json::from_str(line).unwrap(), line))
}

#[test]
fn masks_and_refusals_are_xgrammars() {
    check(RECORDED, Dialect::default());
}

/// `XGRAMMAR=VERSION scripts/differential --group quirks --walks 4 --length 40 --record FILE` writes each file.
#[test]
fn each_dialect_has_its_releases_quirks() {
    for &dialect in Dialect::ALL {
        let path = format!("{}/tests/grammar/releases/{}.jsonl", env!("CARGO_MANIFEST_DIR"), dialect.version());
        check(&std::fs::read_to_string(path).unwrap(), dialect);
    }
}

fn check(recorded: &str, dialect: Dialect) {
    let probe = probe(recorded);
    for (case, line) in cases(recorded) {
        let masks = match case.source.compile(dialect) {
            Ok(grammar) => probe.masks(grammar, &case.walks).ok(),
            Err(error) => {
                assert_eq!(error.kind, ErrorKind::Refused, "{line}");
                None
            }
        };
        assert_eq!(masks.map(|masks| crc32fast::hash(&masks.concat().concat())), case.crc32, "{dialect:?} {line}");
    }
}

#[test]
fn exported_ebnf_takes_the_same_walks() {
    let probe = probe(RECORDED);
    let vocabulary = probe.index.vocabulary();
    for (case, line) in cases(RECORDED).filter(|(case, _)| case.crc32.is_some()) {
        let exported =
            case.source.compile(Dialect::default()).unwrap().to_ebnf(|text| vocabulary.find(text).map(|token| token.0));
        let Ok(ebnf) = exported else {
            assert!(
                matches!(&case.source, Source::Lark(text) if text.contains("[stop=") || text.contains("[suffix=")),
                "{line}"
            );
            continue;
        };
        let reloaded = Grammar::from_ebnf(&ebnf).unwrap_or_else(|error| panic!("{error}\n{ebnf}"));
        let bytes = |token: &u32| vocabulary.bytes(maskscope_vocab::TokenId(*token));
        for walk in
            case.walks.iter().filter(|walk| String::from_utf8(walk.iter().flat_map(bytes).copied().collect()).is_ok())
        {
            let masks = probe.masks(reloaded.clone(), std::slice::from_ref(walk)).unwrap();
            assert_eq!(masks[0].len(), walk.len() + 1, "{line}\n{ebnf}");
        }
    }
}

#[test]
fn every_pointer_leads_into_the_document() {
    for (case, line) in cases(RECORDED) {
        let (Source::Schema(document) | Source::Tag(document)) = &case.source else { continue };
        let pointers = match case.source.compile(Dialect::default()) {
            Ok(grammar) => {
                let fates = grammar.fates().into_iter().map(|fate| fate.pointer);
                grammar.ids().filter_map(|id| grammar.pointer(id)).chain(fates).collect()
            }
            Err(error) => vec![error.pointer],
        };
        for pointer in pointers {
            assert!(document.pointer(&pointer).is_some(), "{pointer} in {line}");
        }
    }
}
