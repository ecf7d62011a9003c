use maskscope_analysis::{Error, Session, Show, TokenGroup, TokenId, TokenQuery};
use serde_json::json;

use crate::support::*;

fn kimi_index() -> (Session, Vec<TokenId>) {
    let session = smollm2("kimi_k2", json!({"tools": [weather()]}));
    let prefix = session.encode(&kimi_start("get_weather")).unwrap();
    (session, prefix)
}

fn find(session: &mut Session, prefix: &[TokenId], query: TokenQuery) -> Vec<String> {
    let page = session.tokens(prefix, &TokenQuery { limit: 4, ..query }).unwrap();
    page.rows.into_iter().map(|row| row.token.display).collect()
}

#[test]
fn only_digits_start_kimis_index() {
    let (mut session, prefix) = kimi_index();
    let mask = session.mask(&prefix).unwrap();
    let allowed: Vec<_> =
        mask.groups.iter().filter(|count| count.allowed > 0).map(|count| (count.group, count.allowed)).collect();
    assert_eq!(allowed, [(TokenGroup::Digits, 10)]);
    assert_eq!(mask.groups.iter().map(|count| count.total as usize).sum::<usize>(), mask.size);
    assert_eq!(session.step(&prefix).unwrap().expected, ["a digit"]);
}

#[test]
fn the_views_of_one_step_agree() {
    let (mut session, prefix) = kimi_index();
    let (mask, step) = (session.mask(&prefix).unwrap(), session.trace(&prefix).unwrap().steps[prefix.len()]);
    assert_eq!((mask.allowed, mask.mask_crc32), (step.allowed, step.mask_crc32));
    let mut words = vec![u32::MAX; session.mask_words()];
    session.fill_mask(&prefix, &mut words).unwrap();
    assert_eq!(words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), mask.bits);
}

#[test]
fn changes_are_counted_from_the_step_before() {
    let (mut session, prefix) = kimi_index();
    let change = session.mask(&prefix).unwrap().change.unwrap();
    assert_eq!((change.newly_allowed, change.newly_masked), (10, 1));
    assert_eq!(find(&mut session, &prefix, TokenQuery { show: Show::NewlyMasked, ..TokenQuery::default() }), [":"]);
    assert_eq!(session.mask(&[]).unwrap().change, None);
}

#[test]
fn a_window_shows_part_of_the_list() {
    let (mut session, prefix) = kimi_index();
    assert_eq!(find(&mut session, &prefix, TokenQuery { offset: 8, ..TokenQuery::default() }), ["8", "9"]);
    assert!(find(&mut session, &prefix, TokenQuery { offset: usize::MAX, ..TokenQuery::default() }).is_empty());
}

#[test]
fn search_takes_text_ids_and_the_lists_own_symbols() {
    let (mut session, prefix) = kimi_index();
    let mut first = |search: &str| {
        find(&mut session, &prefix, TokenQuery { search: search.into(), show: Show::All, ..TokenQuery::default() })
            .remove(0)
    };
    assert_eq!(first("weather"), "weather");
    assert_eq!(first("␣weather"), "␣weather");
    assert_eq!(first("\\n"), "⏎");
    assert_eq!(first("\\xE2"), "\\xE2");
    assert_eq!(first("#2"), "<|im_end|>");
}

#[test]
fn no_step_follows_a_masked_token() {
    let (mut session, prefix) = kimi_index();
    let longer = [prefix.clone(), session.encode("x1").unwrap()].concat();
    assert_eq!(session.mask(&longer), Err(Error::PastTheEnd { step: prefix.len() }));
    assert_eq!(session.mask(&prefix).unwrap().allowed, 10);
}
