//! The tokenizer and the int8 encoder against transformers' tokenizer and the student in PyTorch.

use gistr_embeddings::{MAX_TOKENS, Vector, dot, encode, normalize, tokenize, word_vector};

fn ids(text: &str) -> Vec<u16> {
    let mut ids = Vec::new();
    tokenize(text, MAX_TOKENS, &mut ids);
    ids
}

#[test]
fn pieces_and_vectors_are_those_of_the_student_in_pytorch() {
    // `scripts/distill/export.py` writes this beside the weights.
    let expected: Vec<(String, Vec<u16>, Vec<f32>)> =
        serde_json::from_str(include_str!("../model/reference.json")).unwrap();
    let batch = Vec::from_iter(expected.iter().map(|(text, ..)| ids(text)));
    assert!(expected.len() > 6, "the texts should fill more than one batch");
    for (((text, theirs, vector), own), encoded) in expected.iter().zip(&batch).zip(encode(&batch)) {
        let mut vector: Vector = vector[..].try_into().unwrap();
        normalize(&mut vector);
        assert_eq!(own, theirs, "{text}");
        assert!(dot(&encoded, &vector) > 0.99, "{text}: {}", dot(&encoded, &vector));
        assert_eq!(encode(std::slice::from_ref(own)), [encoded], "{text}");
    }
}

#[test]
fn words_of_like_meaning_are_near_and_other_scripts_have_no_vector() {
    let cosine = |a, b| dot(&word_vector(a).unwrap(), &word_vector(b).unwrap());
    assert!(cosine("puppy", "Dogs") > cosine("puppy", "tickets") + 0.2);
    assert!((cosine("CAFÉ", "cafe") - 1.0).abs() < 1e-5);
    assert!(
        ["", "鳄鱼", "γάτα", "9f86d081884c7d659a2feaa0c55ad015"]
            .iter()
            .all(|word| word_vector(word).is_none())
    );
}
