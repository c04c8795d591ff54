use std::collections::BTreeSet;

use serde_json::json;

use super::*;

/// Row `i` holds the probabilities of tokens 0 (EOS), 1, 2 and 3 after token `i`.
const TRANSITIONS: [[f32; 4]; 4] =
    [[0.01, 0.54, 0.4, 0.05], [0.2, 0.35, 0.15, 0.3], [0.9, 0.05, 0.02, 0.03], [0.1, 0.8, 0.06, 0.04]];

struct MarkovChain;

impl IncrementalDecoder for MarkovChain {
    fn step(&mut self, next_tokens: &[(usize, u32)]) -> Result<Vec<f32>> {
        Ok(next_tokens.iter().flat_map(|&(_, token)| TRANSITIONS[token as usize].map(f32::ln)).collect())
    }
}

fn generate(search: Search, change: impl Fn(&mut GenerationConfig)) -> (Vec<u32>, FinishReason) {
    let settings = json!({"eos_token_id": 0});
    let mut config = GenerationConfig {
        search,
        max_new_tokens: 6,
        ..GenerationConfig::from_transformers(&|key| &settings[key], false)
    };
    change(&mut config);
    let mut tokens = Vec::new();
    let finish_reason = decode(&mut MarkovChain, 0, &[], &config, &mut |token| {
        tokens.push(token);
        ControlFlow::Continue(())
    });
    (tokens, finish_reason.unwrap())
}

#[test]
fn beam_search_finds_the_more_probable_text_that_greedy_decoding_misses() {
    assert_eq!(generate(Search::Beams(1), |_| {}), (vec![1; 6], FinishReason::Length));
    assert_eq!(generate(Search::Beams(2), |_| {}), (vec![2], FinishReason::Eos));
}

#[test]
fn a_length_penalty_or_a_minimum_length_makes_the_text_longer() {
    assert_eq!(generate(Search::Beams(2), |config| config.length_penalty = 3.0).0.len(), 6);
    assert!(generate(Search::Beams(2), |config| config.min_new_tokens = 2).0.len() >= 2);
}

#[test]
fn no_bigram_is_repeated() {
    assert_eq!(
        generate(Search::Beams(1), |config| config.no_repeat_ngram_size = 2),
        (vec![1, 1, 3, 1], FinishReason::Eos)
    );
}

#[test]
fn top_k_sampling_follows_the_probabilities_and_the_seed() {
    let sample = |seed| {
        generate(Search::Sample { sampler: Sampler { top_k: Some(2), ..Sampler::default() }, seed }, |_| {}).0
    };
    let first_tokens: Vec<u32> = (0..2000).map(|seed| sample(seed)[0]).collect();
    let count = |token| first_tokens.iter().filter(|&&first| first == token).count();
    assert!((1080..1220).contains(&count(1)) && count(1) + count(2) == 2000, "{}", count(1));
    assert_eq!(sample(7), sample(7));
}

/// Returns the distinct first tokens that `sampler` generates over many seeds.
fn sampled_first_tokens(sampler: Sampler) -> Vec<u32> {
    let first = |seed| generate(Search::Sample { sampler, seed }, |config| config.min_new_tokens = 1).0[0];
    (0..500).map(first).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn top_p_and_min_p_restrict_sampling() {
    let sample = |top_k, top_p, min_p| sampled_first_tokens(Sampler { top_k, top_p, min_p });
    assert_eq!(sample(None, None, None), [1, 2, 3]);
    assert_eq!(sample(None, Some(0.5), None), [1]);
    assert_eq!(sample(None, Some(0.9), None), [1, 2]);
    assert_eq!(sample(None, None, Some(0.5)), [1, 2]);
    assert_eq!(sample(Some(3), None, Some(0.8)), [1]);
    // Token 1 has 55% of all the probability but 57% of the top two's, and top-p measures against all of it.
    assert_eq!(sample(Some(2), Some(0.56), None), [1, 2]);
}

#[test]
fn filters_that_leave_no_token_fall_back_to_greedy_decoding() {
    assert_eq!(sampled_first_tokens(Sampler { top_k: Some(0), ..Sampler::default() }), [1]);
    assert_eq!(sampled_first_tokens(Sampler { min_p: Some(2.0), ..Sampler::default() }), [1]);
}

#[test]
fn nothing_is_sampled_if_every_token_is_masked() {
    for sampler in [Sampler::default(), Sampler::TOP_TEN] {
        assert_eq!(sample_logits(&sampler, &[f32::NEG_INFINITY; 4], 0.5), None);
    }
}

/// Pins the mapping from random numbers to tokens, on which the text for a given seed depends.
#[test]
fn top_k_sampling_inverts_the_cumulative_softmax_of_the_sorted_logits() {
    let mut rng = fastrand::Rng::with_seed(1);
    for k in (1..=60).cycle().take(6000) {
        // Few distinct values, so that there are ties.
        let logits: Vec<f32> = (0..50).map(|_| f32::from(rng.i8(-20..20)) / 4.0).collect();
        let uniform = rng.f32();
        let (mut log_probabilities, tokens): (Vec<f32>, Vec<usize>) = top_k(&logits, k).into_iter().unzip();
        log_softmax(&mut log_probabilities);
        let expected = tokens[sampler::sample_index(log_probabilities.into_iter().map(f32::exp), uniform)];
        let sampler = Sampler { top_k: Some(k), ..Sampler::default() };
        assert_eq!(sample_logits(&sampler, &logits, uniform), Some(expected as u32));
    }
}
