//! Tests which tokenizers count as multilingual.

use gistr_hub::Repository;
use gistr_pretrained::*;

use crate::support::*;

#[test]
fn a_vocabulary_without_the_words_is_not_multilingual() {
    let open = |name| Checkpoint::open(&fixture(name), NO_PROGRESS).unwrap();
    assert!(!Embedder::load(&open("bert-vectors"), &runtime(F32)).unwrap().is_multilingual());
    assert!(!CrossEncoder::load(&open("bert-pairs"), &runtime(F32)).unwrap().is_multilingual());
}

#[test]
#[ignore = "needs the network"]
fn downloads_tokenizers_and_tells_which_are_multilingual() {
    for (id, expected) in [
        ("sentence-transformers/all-MiniLM-L6-v2", false),
        ("cross-encoder/ms-marco-MiniLM-L6-v2", false),
        ("intfloat/e5-small-v2", false),
        ("sentence-transformers/all-mpnet-base-v2", false),
        ("answerdotai/ModernBERT-base", false),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", true),
        ("google-bert/bert-base-multilingual-cased", true),
        ("FacebookAI/xlm-roberta-base", true),
    ] {
        let path = Repository::new(id).unwrap().get("tokenizer.json", NO_PROGRESS).unwrap();
        assert_eq!(ModelTokenizer::open(&path).unwrap().is_multilingual(), expected, "{id}");
    }
}
