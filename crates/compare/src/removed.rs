//! How much probability a mask removed, from the model's top tokens alone.

use maskscope_client::percent;
use serde::{Deserialize, Serialize};

/// The masked tokens' total probability lies between these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removed {
    pub low: f64,
    pub high: f64,
}

/// A token whose probability before the mask is known.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub probability: f64,
    pub allowed: bool,
}

impl Removed {
    /// `ceiling` is the least probability among the top tokens, which no unlisted token exceeds.
    pub(crate) fn bound(listed: &[Listed], ceiling: f64, allowed: usize, vocabulary: usize) -> Self {
        let group = |wanted: bool| listed.iter().filter(move |token| token.allowed == wanted);
        let mass = |wanted: bool| group(wanted).fold(0.0, |sum, token| sum + token.probability);
        let unlisted = (1.0 - mass(true) - mass(false)).max(0.0);
        let most_allowed = allowed.saturating_sub(group(true).count()) as f64 * ceiling;
        let most_masked = vocabulary.saturating_sub(allowed + group(false).count()) as f64 * ceiling;
        let high = (mass(false) + unlisted.min(most_masked)).min(1.0);
        Self { low: (mass(false) + (unlisted - most_allowed).max(0.0)).min(high), high }
    }
}

impl std::fmt::Display for Removed {
    /// One figure where the bounds agree to a tenth of a point, else both.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (low, high) = (percent(self.low), percent(self.high));
        if low == high || self.high < 0.0005 { f.write_str(&high) } else { write!(f, "{low} to {high}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_true_mass_is_always_within_the_bounds() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let (size, density) = (random.usize(2..80), random.f64());
            let mut weights: Vec<f64> = (0..size).map(|_| (random.f64() * 12.0).exp()).collect();
            weights.sort_by(|a, b| b.total_cmp(a));
            let total: f64 = weights.iter().sum();
            let tokens: Vec<_> = weights
                .iter()
                .map(|weight| Listed { probability: weight / total, allowed: random.f64() < density })
                .collect();
            let truth: f64 = tokens.iter().filter(|token| !token.allowed).map(|token| token.probability).sum();
            let top = &tokens[..random.usize(1..=size.min(20))];
            let allowed = tokens.iter().filter(|token| token.allowed).count();
            let removed = Removed::bound(top, top[top.len() - 1].probability, allowed, size);
            assert!(removed.low - 1e-9 <= truth && truth <= removed.high + 1e-9, "{truth} is outside {removed:?}");
        }
    }

    #[test]
    fn listing_every_allowed_token_settles_it() {
        let listed = [Listed { probability: 0.5, allowed: false }, Listed { probability: 0.2, allowed: true }];
        assert_eq!(Removed::bound(&listed, 0.2, 1, 1000).to_string(), "80.0%");
        assert_eq!(Removed::bound(&listed, 0.2, 500, 1000).to_string(), "50.0% to 80.0%");
        assert_eq!(Removed::bound(&listed[1..], 0.2, 1000, 1000).to_string(), "0%");
    }
}
