use serde_json::json;

use super::*;

/// The chances of tokens 0 (the end), 1, 2 and 3, after each of them.
const CHANCES: [[f32; 4]; 4] =
    [[0.01, 0.54, 0.4, 0.05], [0.2, 0.35, 0.15, 0.3], [0.9, 0.05, 0.02, 0.03], [0.1, 0.8, 0.06, 0.04]];

struct Chain;

impl Steps for Chain {
    fn advance(&mut self, next: &[(usize, u32)]) -> Result<Vec<f32>> {
        Ok(next.iter().flat_map(|&(_, token)| CHANCES[token as usize].map(f32::ln)).collect())
    }
}

fn decode(search: Search, change: impl Fn(&mut Decoding)) -> (Vec<u32>, Ending) {
    let settings = json!({"eos_token_id": 0});
    let mut decoding =
        Decoding { search, most_tokens: 6, ..Decoding::from_settings(&|key| &settings[key], false) };
    change(&mut decoding);
    let mut text = Vec::new();
    let ending = run(&mut Chain, 0, &[], &decoding, &mut |token| {
        text.push(token);
        ControlFlow::Continue(())
    });
    (text, ending.unwrap())
}

#[test]
fn beams_find_the_likelier_text_that_greed_misses() {
    assert_eq!(decode(Search::Beams(1), |_| {}), (vec![1; 6], Ending::Length));
    assert_eq!(decode(Search::Beams(2), |_| {}), (vec![2], Ending::Natural));
}

#[test]
fn a_length_penalty_or_a_least_length_makes_the_text_longer() {
    assert_eq!(decode(Search::Beams(2), |decoding| decoding.length_penalty = 3.0).0.len(), 6);
    assert!(decode(Search::Beams(2), |decoding| decoding.least_tokens = 2).0.len() >= 2);
}

#[test]
fn no_pair_comes_twice() {
    assert_eq!(
        decode(Search::Beams(1), |decoding| decoding.no_repeat_ngram = 2),
        (vec![1, 1, 3, 1], Ending::Natural)
    );
}

#[test]
fn draws_follow_the_chances_of_the_top_k_and_the_seed() {
    let draw = |seed| decode(Search::TopK { k: 2, seed }, |_| {}).0;
    let firsts: Vec<u32> = (0..2000).map(|seed| draw(seed)[0]).collect();
    let count = |token| firsts.iter().filter(|&&first| first == token).count();
    assert!((1080..1220).contains(&count(1)) && count(1) + count(2) == 2000, "{}", count(1));
    assert_eq!(draw(7), draw(7));
}
