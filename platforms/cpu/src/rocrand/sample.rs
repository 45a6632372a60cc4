//! From an engine's words to a distribution's values, as rocRAND does it for aligned output.

use std::f64::consts::TAU;

use rocm_reference::random::Distribution;

use super::engines::Engine;

/// Above this mean, Poisson values are rounded normal ones.
const LARGEST_TABLE: f64 = 4000.0;

const STANDARD: Distribution = Distribution::Normal {
    mean: 0.0,
    deviation: 1.0,
};

/// A value before it is stored as an element.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Whole(u64),
    Real(f64),
}

/// A distribution, for elements of `width` bits.
pub(super) struct Sampler {
    distribution: Distribution,
    width: u32,
    /// For Poisson, the least count that matters and the probabilities up to each from there.
    table: (u64, Vec<f64>),
}

fn low(word: u64, bits: u32) -> u64 {
    word & u64::MAX >> (64 - bits)
}

/// A whole number of `bits` as a fraction above 0, up to 1.
fn fraction(word: u64, bits: u32) -> f64 {
    (word as f64 + 1.0) / f64::from(bits).exp2()
}

/// The same in single precision, which rounds the whole number first.
fn single_fraction(word: u64) -> f64 {
    fraction(word as f32 as u64, 32)
}

/// The top 32 bits as a fraction strictly between 0 and 1.
fn open_fraction(word: u64, bits: u32) -> f64 {
    ((word >> (bits - 32)) as f64 + 0.5) / 32f64.exp2()
}

fn normal_quantile(probability: f64) -> f64 {
    let halve = |(x, step): (f64, f64), _| match STANDARD.cdf(x) < probability {
        true => (x + step, step / 2.0),
        false => (x - step, step / 2.0),
    };
    (0..40).fold((0.0, 4.0), halve).0
}

impl Sampler {
    pub(super) fn new(distribution: Distribution, width: u32) -> Self {
        let table = match distribution {
            Distribution::Poisson { lambda } if lambda <= LARGEST_TABLE => {
                let reach = 7.0 * lambda.sqrt() + 10.0;
                let counts = (lambda - reach) as u64..(lambda + reach) as u64;
                (
                    counts.start,
                    counts.map(|count| distribution.cdf(count as f64)).collect(),
                )
            }
            _ => (0, Vec::new()),
        };
        Self {
            distribution,
            width,
            table,
        }
    }

    fn shaped(&self, standard: f64) -> Value {
        match self.distribution {
            Distribution::Normal { mean, deviation } => Value::Real(mean + deviation * standard),
            Distribution::LogNormal { mean, deviation } => {
                Value::Real((mean + deviation * standard).exp())
            }
            Distribution::Poisson { lambda } => {
                Value::Whole((lambda + lambda.sqrt() * standard).round() as u64)
            }
            _ => Value::Real(standard),
        }
    }

    /// The value for one word of `bits`, which keeps the order of words.
    pub(super) fn invert(&self, word: u64, bits: u32) -> Value {
        let top = |width: u32| word >> (bits - width);
        match (self.distribution, &self.table) {
            (Distribution::Bits { .. }, _) => Value::Whole(top(self.width)),
            (Distribution::Uniform, _) => Value::Real(match self.width {
                32 => single_fraction(top(32)),
                16 => fraction(top(16), 16),
                _ => fraction(top(bits.min(53)), bits.min(53)),
            }),
            (_, (first, table)) if !table.is_empty() => {
                let probability = open_fraction(word, bits);
                Value::Whole(first + table.partition_point(|&below| below < probability) as u64)
            }
            _ => self.shaped(normal_quantile(open_fraction(word, bits))),
        }
    }

    fn is_normal(&self) -> bool {
        matches!(
            self.distribution,
            Distribution::Normal { .. } | Distribution::LogNormal { .. }
        )
    }

    /// How many words of a pseudo-random engine make how many values.
    pub(super) fn group(&self, engine: Engine) -> (usize, usize) {
        let (bits, width) = (engine.bits(), self.width);
        let (words, values) = match self.distribution {
            Distribution::Bits { .. } => (1, bits / width),
            Distribution::Uniform if width == 16 => (1, bits / 16),
            // Its two words are too few for a pair.
            _ if self.is_normal()
                && width == 64
                && engine == (Engine::Threefry { lanes: 2, bits: 32 }) =>
            {
                (1, 1)
            }
            _ if self.is_normal() => ((2 * width).div_ceil(bits), 2),
            _ => (width.div_ceil(bits), 1),
        };
        (words as usize, values as usize)
    }

    /// The value at `index` in the group of `count` that these words of `bits` make.
    pub(super) fn value(&self, words: &[u64], bits: u32, index: usize, count: usize) -> Value {
        let joined = (words.iter().rev()).fold(0, |all, &word| all << bits | u128::from(word));
        let field = |index: usize| low((joined >> (index as u32 * self.width)) as u64, self.width);
        match (self.distribution, words) {
            (Distribution::Uniform, &[first, second]) => {
                Value::Real(fraction(first | second >> 11 << 32, 53))
            }
            (_, &[word]) if count == 1 => self.invert(word, bits),
            _ if !self.is_normal() => self.invert(field(index), self.width),
            _ => {
                let [radius, angle] = [0, 1].map(field).map(|field| match self.width {
                    64 => fraction(low(field, 32) ^ field >> 32 << 21, 53),
                    32 => single_fraction(field),
                    _ => fraction(field, 16),
                });
                let (sine, cosine) = (TAU * angle).sin_cos();
                self.shaped((-2.0 * radius.ln()).sqrt() * [sine, cosine][index])
            }
        }
    }
}
