//! Cases of the differential check, each with the CRC-32 of XGrammar's masks along its walks, or none if XGrammar
//! refuses it. `scripts/differential --cases 60 --walks 2 --length 50 --record FILE` writes them.

use maskscope_grammar::{ErrorKind, Grammar};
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

fn probe() -> Probe {
    Probe::new(serde_json::from_str(RECORDED.lines().next().unwrap()).unwrap())
}

fn cases() -> impl Iterator<Item = (Case, &'static str)> {
    RECORDED.lines().skip(1).map(|line| (serde_json::from_str(line).unwrap(), line))
}

#[test]
fn masks_and_refusals_are_xgrammars() {
    let probe = probe();
    for (case, line) in cases() {
        let masks = match case.source.compile() {
            Ok(grammar) => probe.masks(grammar, &case.walks).ok(),
            Err(error) => {
                assert_eq!(error.kind, ErrorKind::Refused, "{line}");
                None
            }
        };
        assert_eq!(masks.map(|masks| crc32fast::hash(&masks.concat().concat())), case.crc32, "{line}");
    }
}

#[test]
fn exported_ebnf_takes_the_same_walks() {
    let probe = probe();
    let vocabulary = probe.index.vocabulary();
    for (case, line) in cases().filter(|(case, _)| case.crc32.is_some()) {
        let exported = case.source.compile().unwrap().to_ebnf(|text| vocabulary.find(text).map(|token| token.0));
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
    for (case, line) in cases() {
        let (Source::Schema(document) | Source::Tag(document)) = &case.source else { continue };
        let pointers = match case.source.compile() {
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
