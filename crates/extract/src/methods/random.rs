//! Units at random. The draw depends on the seed and the text, so the rows of a corpus differ from
//! each other and not from run to run.

use gistr_text::stable_hash;

use crate::select::Selection;
use crate::{Granularity, Input, Settings};

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    let opening = input.body.iter().flat_map(|&unit| input.text_of(&input.units[unit as usize]).bytes());
    let salt = opening.filter(u8::is_ascii_alphanumeric).take(64);
    let mut rng = fastrand::Rng::with_seed(stable_hash(settings.seed.to_le_bytes().into_iter().chain(salt)));
    let scores: Vec<f32> = input.body.iter().map(|_| rng.u32(..1 << 20) as f32 / (1 << 20) as f32).collect();
    match input.granularity {
        Granularity::Word => selection.take_words_by_mean(&scores),
        _ => selection.take_by_score(&scores),
    }
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn each_position_comes_first_about_equally_often() {
        let first =
            |n| ranked("random", &format!("Ash fell. Oak stood. Elm bent {n} times."))[0].0[..3].to_owned();
        let firsts: Vec<String> = (0..300).map(first).collect();
        for tree in ["Ash", "Oak", "Elm"] {
            assert!((70..130).contains(&firsts.iter().filter(|first| *first == tree).count()), "{tree}");
        }
        assert_eq!(first(7), firsts[7]);
    }
}
