//! Reductions, and operations on two tensors.

use ndarray::{Array, AsArray, Dimension, IntoDimension};

use super::bounded::{Bounded, flat, stored};
use crate::{Expected, Scalar};

/// For each element of `whole`, the position in `part` that broadcasts to it.
fn sources<D: Dimension>(part: &D, whole: &D) -> Vec<usize> {
    let positions = Array::from_shape_vec(part.clone(), (0..part.size()).collect());
    let positions = positions.expect("there is a position for each element");
    let spread = positions.broadcast(whole.clone());
    Vec::from_iter(spread.expect("the shapes do not broadcast").iter().copied())
}

/// Gathers the elements of `whole` by the position in `part` that broadcasts to them.
fn gather<V: Clone, D: Dimension>(part: &D, whole: &D, values: Vec<V>) -> Vec<Vec<V>> {
    let mut sets = vec![Vec::new(); part.size()];
    for (source, value) in sources(part, whole).into_iter().zip(values) {
        sets[source].push(value);
    }
    sets
}

/// What is made of the elements along some axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// Their product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The greatest magnitude.
    MaxAbs,
    /// The sum of the magnitudes.
    Norm1,
    /// The root of the sum of the squares.
    Norm2,
}

impl Reduction {
    /// Reduces `x` along the axes on which `shape` is 1. Partial results may be stored.
    ///
    /// # Panics
    /// If `shape` does not broadcast to that of `x`.
    pub fn forward<'a, T: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        shape: impl IntoDimension<Dim = D>,
    ) -> Expected<D> {
        let (x, shape) = (x.into(), shape.into_dimension());
        let sets = gather(&shape, &x.raw_dim(), flat(&x));
        stored::<T, _, D>(shape, sets.iter().map(|set| self.of::<T>(set)))
    }

    /// The gradient by `x`. Equal extremes share theirs equally, and that of `|0|` is 0.
    ///
    /// # Panics
    /// If the shape of `dy` does not broadcast to that of `x`.
    pub fn backward<'a, T: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        dy: impl AsArray<'a, T, D>,
    ) -> Expected<D> {
        let (x, dy) = (x.into(), dy.into());
        let (whole, part, dy) = (x.raw_dim(), dy.raw_dim(), flat(&dy));
        let sets = gather(&part, &whole, flat(&x));
        let mut seen = vec![0; sets.len()];
        let dx = sources(&part, &whole).into_iter().map(|source| {
            seen[source] += 1;
            Bounded::exact(dy[source]) * self.slope::<T>(&sets[source], seen[source] - 1)
        });
        stored::<T, _, D>(whole, dx)
    }

    fn of<T: Scalar>(self, set: &[f64]) -> Bounded<T::Accumulator> {
        let sum = |term: fn(f64) -> f64| {
            Bounded::sum(set.iter().map(|&x| Bounded::given(term(x)).rounded::<T>(1)))
        };
        let extreme = |key: fn(f64) -> f64| {
            let greater = |a: f64, b: f64| if a.is_nan() || a > b { a } else { b };
            Bounded::exact(set.iter().map(|&x| key(x)).fold(f64::NEG_INFINITY, greater))
        };
        match self {
            Self::Sum => sum(|x| x),
            Self::Mean => sum(|x| x) / Bounded::given(set.len() as f64),
            Self::Product => {
                let times = |product: Bounded<_>, &x| product * Bounded::exact(x);
                set.iter().fold(Bounded::exact(1.0), times).rounded::<T>(1)
            }
            Self::Min => -extreme(|x| -x),
            Self::Max => extreme(|x| x),
            Self::MaxAbs => extreme(f64::abs),
            Self::Norm1 => sum(f64::abs),
            Self::Norm2 => sum(|x| x * x).sqrt(),
        }
    }

    fn slope<T: Scalar>(self, set: &[f64], index: usize) -> Bounded<T::Accumulator> {
        let (x, y) = (set[index], self.of::<T>(set));
        let sign = Bounded::exact(if x == 0.0 { 0.0 } else { x.signum() });
        let share = |key: fn(f64) -> f64| {
            let ties = set.iter().filter(|&&x| key(x) == y.value).count();
            Bounded::exact(f64::from(key(x) == y.value)) / Bounded::given(ties as f64)
        };
        match self {
            Self::Sum => Bounded::exact(1.0),
            Self::Mean => Bounded::exact(1.0) / Bounded::given(set.len() as f64),
            Self::Product if x == 0.0 => self.of::<T>(&[&set[..index], &set[index + 1..]].concat()),
            Self::Product => y / Bounded::exact(x),
            Self::Min | Self::Max => share(|x| x),
            Self::MaxAbs => sign * share(f64::abs),
            Self::Norm1 => sign,
            Self::Norm2 if y.value == 0.0 => Bounded::exact(0.0),
            Self::Norm2 => Bounded::exact(x) / y,
        }
    }
}

/// What is made of two elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combination {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

impl Combination {
    /// `combine(alpha * a, beta * b) + gamma * c`, where `b` broadcasts. A `gamma` of 0 ignores
    /// `c`.
    ///
    /// # Panics
    /// If the shapes do not agree.
    pub fn forward<'a, T: Scalar, D: Dimension>(
        self,
        (alpha, a): (f64, impl AsArray<'a, T, D>),
        (beta, b): (f64, impl AsArray<'a, T, D>),
        (gamma, c): (f64, impl AsArray<'a, T, D>),
    ) -> Expected<D> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        assert_eq!(a.shape(), c.shape(), "the shapes differ");
        let (shape, sources) = (a.raw_dim(), sources(&b.raw_dim(), &a.raw_dim()));
        let (a, b, c) = (flat(&a), flat(&b), flat(&c));
        let term = |factor, x| Bounded::given(factor) * Bounded::exact(x);
        let results = sources.into_iter().enumerate().map(|(at, source)| {
            let (a, b) = (term(alpha, a[at]), term(beta, b[source]));
            let combined = match self {
                Self::Add => a + b,
                Self::Multiply => a * b,
                _ if a.value.is_nan() || b.value.is_nan() => a + b,
                Self::Min => Bounded::new(a.value.min(b.value), a.error.max(b.error)),
                Self::Max => Bounded::new(a.value.max(b.value), a.error.max(b.error)),
            };
            combined + term(gamma, if gamma == 0.0 { 0.0 } else { c[at] })
        });
        stored::<T, T, D>(shape, results)
    }

    /// The gradients by `a` and by `b`. In a tie, `b` gets it.
    ///
    /// # Panics
    /// If the shapes do not agree.
    pub fn backward<'a, T: Scalar, D: Dimension>(
        self,
        (alpha, a): (f64, impl AsArray<'a, T, D>),
        (beta, b): (f64, impl AsArray<'a, T, D>),
        dc: impl AsArray<'a, T, D>,
    ) -> (Expected<D>, Expected<D>) {
        let (a, b, dc) = (a.into(), b.into(), dc.into());
        assert_eq!(a.shape(), dc.shape(), "the shapes differ");
        let (whole, part) = (a.raw_dim(), b.raw_dim());
        let (a, b, dc) = (flat(&a), flat(&b), flat(&dc));
        let (alpha, beta) = (
            Bounded::<T::Accumulator>::given(alpha),
            Bounded::given(beta),
        );
        let pair = |(at, source): (usize, usize)| {
            let (a, b) = (
                alpha * Bounded::exact(a[at]),
                beta * Bounded::exact(b[source]),
            );
            let choice = |first: bool| {
                (
                    Bounded::exact(first.into()),
                    Bounded::exact((!first).into()),
                )
            };
            let (by_a, by_b) = match self {
                Self::Add => (Bounded::exact(1.0), Bounded::exact(1.0)),
                Self::Multiply => (b, a),
                Self::Min => choice(a.value < b.value),
                Self::Max => choice(a.value > b.value),
            };
            let dc = Bounded::exact(dc[at]);
            (dc * alpha * by_a, dc * beta * by_b)
        };
        let (da, db): (Vec<_>, _) = sources(&part, &whole)
            .into_iter()
            .enumerate()
            .map(pair)
            .unzip();
        let db = gather(&part, &whole, db).into_iter().map(Bounded::sum);
        (stored::<T, _, D>(whole, da), stored::<T, _, D>(part, db))
    }
}
