//! Our byte-pair encoding against the `tokenizers` crate's, on random models.

use fastrand::Rng;
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::{ids, load};

/// The model knows the first three. Some of the others fall back to bytes.
const LETTERS: [&str; 6] = ["a", "\"", "é", "x", "ü", "y"];

fn random_file(rng: &mut Rng) -> Value {
    let (prefix, suffix) = (["", "", "#"][rng.usize(..3)], ["", "", "$"][rng.usize(..3)]);
    let marked =
        |letter| [("", ""), (prefix, ""), ("", suffix), (prefix, suffix)].map(|(a, b)| format!("{a}{letter}{b}"));
    let mut entries: Vec<_> = LETTERS[..3].iter().flat_map(marked).collect();
    let mut merges = Vec::new();
    for _ in 0..rng.usize(..40) {
        let [left, right] = [(); 2].map(|()| rng.choice(&entries).unwrap().clone());
        if let Some(rest) = right.strip_prefix(prefix) {
            entries.push(format!("{left}{rest}"));
            merges.push([left, right]);
        }
    }
    rng.shuffle(&mut merges);
    entries.extend(["?", "<0x78>", "<0xC3>", "<0xBC>", "<0x23>"].map(String::from));
    entries.sort();
    entries.dedup();
    let merges: Value = if rng.bool() { json!(merges) } else { merges.iter().map(|pair| pair.join(" ")).collect() };
    json!({"model": {
        "type": "BPE",
        "vocab": entries.into_iter().zip(0..).collect::<Value>(),
        "merges": merges,
        "unk_token": rng.choice([None, Some("?"), Some("?"), Some("absent")]),
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": suffix,
        "fuse_unk": rng.bool(),
        "byte_fallback": rng.bool(),
        "ignore_merges": rng.bool(),
    }})
}

#[test]
fn random_models_encode_as_the_library_does() {
    let (mut rng, mut merged) = (Rng::with_seed(5), 0);
    for _ in 0..300 {
        let file = random_file(&mut rng);
        let (ours, theirs) = (load(&[("t", &file)]).unwrap(), Tokenizer::from_bytes(file.to_string()).unwrap());
        for _ in 0..30 {
            let letters = &LETTERS[..rng.usize(1..=LETTERS.len())];
            let text: String = (0..rng.usize(..14)).map(|_| *rng.choice(letters).unwrap()).collect();
            let expected = theirs.encode(text.as_str(), false).ok().map(|encoding| encoding.get_ids().to_vec());
            assert_eq!(ours.encode(&text).ok().map(|tokens| ids(&tokens)), expected, "{text:?} with {file}");
            merged += usize::from(expected.is_some_and(|tokens| tokens.len() < text.chars().count()));
        }
    }
    assert!(merged > 3000, "{merged}");
}
