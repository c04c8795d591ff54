//! Which of the likeliest words are drawn from.

/// Each limit that is given holds. With none, any word may be drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// This many of the likeliest (Fan et al. 2018).
    pub top_k: Option<usize>,
    /// The fewest that have this share of the chances (Holtzman et al. 2020).
    pub top_p: Option<f32>,
    /// Those with this share of the likeliest one's chance (Nguyen et al. 2025).
    pub min_p: Option<f32>,
}

impl Sampler {
    /// The paper's.
    pub const TOP_TEN: Self = Self { top_k: Some(10), top_p: None, min_p: None };

    /// The index that `uniform`, from 0 to 1, draws. `chances` need not sum to 1. `None` if all are 0.
    pub(crate) fn choose(&self, chances: &[f32], uniform: f32) -> Option<u32> {
        let (total, best) = (chances.iter().sum::<f32>(), chances.iter().copied().fold(0.0, f32::max));
        let least = (best * self.min_p.unwrap_or(0.0)).max(f32::MIN_POSITIVE);
        let mut kept: Vec<(f32, u32)> =
            chances.iter().copied().zip(0..).filter(|&(chance, _)| chance >= least).collect();
        let likelier = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if let Some(k) = self.top_k.filter(|&k| k < kept.len()) {
            kept.select_nth_unstable_by(k, likelier);
            kept.truncate(k);
        }
        kept.sort_unstable_by(likelier);
        if let Some(share) = self.top_p {
            kept.truncate(1 + draw(kept.iter().map(|(chance, _)| *chance), share * total));
        }
        let chances = kept.iter().map(|(chance, _)| *chance);
        kept.get(draw(chances.clone(), uniform * chances.sum::<f32>())).map(|(_, id)| *id)
    }
}

/// The index at which the running sum of `chances` passes `point`, or else the last.
pub(crate) fn draw(chances: impl ExactSizeIterator<Item = f32>, mut point: f32) -> usize {
    let last = chances.len().saturating_sub(1);
    let passes = |chance: f32| {
        point -= chance;
        point < 0.0
    };
    chances.map(passes).position(|has_passed| has_passed).unwrap_or(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_keeps_its_words_in_their_own_proportions() {
        let counts = |top_k, top_p, min_p| {
            let (sampler, mut counts) = (Sampler { top_k, top_p, min_p }, [0; 5]);
            for at in 0..630 {
                counts[sampler.choose(&[0.2, 0.8, 0.0, 0.6, 0.4], (at as f32 + 0.5) / 630.0).unwrap()
                    as usize] += 1;
            }
            counts
        };
        assert_eq!(counts(None, None, None), [63, 252, 0, 189, 126]);
        assert_eq!(counts(Some(2), None, None), [0, 360, 0, 270, 0]);
        assert_eq!(counts(None, Some(0.75), None), [0, 280, 0, 210, 140]);
        assert_eq!(counts(None, None, Some(0.6)), [0, 360, 0, 270, 0]);
        assert_eq!(counts(Some(3), Some(0.1), Some(0.3)), [0, 630, 0, 0, 0]);
        assert_eq!(Sampler::default().choose(&[0.0; 3], 0.5), None);
    }
}
