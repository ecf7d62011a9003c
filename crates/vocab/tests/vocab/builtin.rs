//! Vocabularies that need no files.

use maskscope_vocab::{TokenId, Vocabulary};

use crate::ids;

#[test]
fn bytes_has_each_marker_once_and_a_stop_token() {
    let vocabulary = Vocabulary::builtin(&["<call>", "", "{", "<call>", "<call>>"]);
    assert_eq!((vocabulary.len(), vocabulary.model_size()), (259, 259));
    assert_eq!(ids(&vocabulary.encode("é<call><call>><|stop|>").unwrap()), [0xC3, 0xA9, 256, 257, 258]);
    assert_eq!(ids(vocabulary.stop_tokens()), [258]);
    assert_eq!(ids(vocabulary.special_tokens()), [258]);
    assert_eq!((vocabulary.find("<call>"), vocabulary.find("<ca")), (Some(TokenId(256)), None));
}

#[test]
fn ids_past_the_end_have_no_bytes() {
    let vocabulary = Vocabulary::from_pieces(vec![b"a".to_vec()]);
    assert_eq!([0, 1, 2, u32::MAX].map(|id| vocabulary.bytes(TokenId(id)).len()), [1, 0, 0, 0]);
}

#[test]
fn text_without_a_token_is_an_error() {
    let error = Vocabulary::from_pieces(vec![b"a".to_vec()]).encode("aab").unwrap_err();
    assert_eq!(error.to_string(), "the tokenizer cannot encode this text: no token fits at byte 2");
}
