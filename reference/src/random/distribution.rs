//! Distributions, and the Kolmogorov–Smirnov test.

use std::f64::consts::SQRT_2;

/// A probability distribution on the real numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// Uniform on the whole numbers below 2 to the power `width`.
    Bits {
        /// The number of bits.
        width: u8,
    },
    /// Uniform between 0 and 1.
    Uniform,
    /// Normal.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        deviation: f64,
    },
    /// The exponential of a normal variable.
    LogNormal {
        /// The mean of the logarithm.
        mean: f64,
        /// The standard deviation of the logarithm.
        deviation: f64,
    },
    /// Poisson.
    Poisson {
        /// The mean.
        lambda: f64,
    },
}

impl Distribution {
    /// The probability of a value of at most `x`.
    pub fn cdf(self, x: f64) -> f64 {
        let probability = match self {
            Self::Bits { width } => (x.floor() + 1.0) / f64::from(width).exp2(),
            Self::Uniform => x,
            Self::Normal { mean, deviation } => 0.5 * libm::erfc((mean - x) / (deviation * SQRT_2)),
            Self::LogNormal { mean, deviation } => {
                Self::Normal { mean, deviation }.cdf(x.max(0.0).ln())
            }
            Self::Poisson { lambda } => {
                // Less than 1e-20 of the probability lies further from the mean.
                let reach = 10.0 * lambda.sqrt() + 30.0;
                let (first, last) = ((lambda - reach).max(0.0), x.min(lambda + reach).floor());
                let mass = |k: f64| (k * lambda.ln() - lambda - libm::lgamma(k + 1.0)).exp();
                (first as i64..=last as i64).map(|k| mass(k as f64)).sum()
            }
        };
        probability.clamp(0.0, 1.0)
    }

    /// The Kolmogorov–Smirnov statistic: the largest gap between [`cdf`](Self::cdf) and the share
    /// of `samples` up to the same value. It is infinite if there are none, or one is not finite.
    pub fn distance(self, samples: &[f64]) -> f64 {
        if samples.is_empty() || samples.iter().any(|x| !x.is_finite()) {
            return f64::INFINITY;
        }
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let (mut seen, mut distance) = (0, 0.0f64);
        for ties in sorted.chunk_by(|a, b| a == b) {
            for (x, more) in [(ties[0].next_down(), 0), (ties[0], ties.len())] {
                seen += more;
                distance = distance.max((self.cdf(x) - seen as f64 / sorted.len() as f64).abs());
            }
        }
        distance
    }
}

/// The [`distance`](Distribution::distance) that `count` independent samples of the right
/// distribution exceed with a probability of at most `significance`.
///
/// It is the Dvoretzky–Kiefer–Wolfowitz inequality with Massart's constant, which holds for any
/// count, and for discrete distributions too.
pub fn threshold(count: usize, significance: f64) -> f64 {
    ((2.0 / significance).ln() / (2.0 * count as f64)).sqrt()
}
