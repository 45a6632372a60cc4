//! Batch, layer and group norm.

use ndarray::{ArrayView, AsArray, Dimension, Ix1};

use super::bounded::{Bounded, flat, stored};
use super::window::area;
use crate::{Expected, Scalar};

/// Which elements share a mean and a variance, and which a scale and a bias.
///
/// `P` is the type of the parameters and statistics. Every method panics if the shapes do not
/// agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// Each channel has its statistics and its parameters.
    Batch,
    /// Statistics are over this many last axes, and each place in those has its parameters.
    Layer(usize),
    /// Each image has statistics for this many groups of channels. Parameters are per channel.
    Group(usize),
}

/// What [`Norm::forward`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Normalized<D: Dimension> {
    /// The output.
    pub y: Expected<D>,
    /// Each mean.
    pub mean: Expected<Ix1>,
    /// Each `1 / sqrt(variance + epsilon)`.
    pub inverse_deviation: Expected<Ix1>,
}

/// What [`Norm::backward`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NormGradients<D: Dimension> {
    /// The gradient by the input.
    pub x: Expected<D>,
    /// The gradient by the scale.
    pub scale: Expected<Ix1>,
    /// The gradient by the bias.
    pub bias: Expected<Ix1>,
}

/// Means and variances.
type Moments<W> = (Vec<Bounded<W>>, Vec<Bounded<W>>);

/// A division of the elements: position `at` is in class `at / run % count`.
#[derive(Clone, Copy)]
struct Classes {
    run: usize,
    count: usize,
}

impl Classes {
    fn of(self, at: usize) -> usize {
        at / self.run % self.count
    }

    fn sums<W: Scalar>(self, terms: impl Iterator<Item = Bounded<W>>) -> Vec<Bounded<W>> {
        let mut classes = vec![Vec::new(); self.count];
        for (at, term) in terms.enumerate() {
            classes[self.of(at)].push(term);
        }
        classes.into_iter().map(Bounded::sum).collect()
    }

    /// One value for each class.
    fn values<'a, P: Scalar, W: Scalar>(self, values: impl AsArray<'a, P, Ix1>) -> Vec<Bounded<W>> {
        let values = exact(&values.into());
        assert_eq!(values.len(), self.count, "the length of a vector");
        values
    }

    /// The mean and the variance of each class.
    fn moments<W: Scalar>(self, x: &[Bounded<W>]) -> Moments<W> {
        let size = Bounded::given((x.len() / self.count) as f64);
        let average =
            |sums: Vec<Bounded<W>>| Vec::from_iter(sums.into_iter().map(|sum| sum / size));
        let means = average(self.sums(x.iter().copied()));
        let centred = x.iter().enumerate().map(|(at, &x)| x - means[self.of(at)]);
        let variances = average(self.sums(centred.map(|x| x * x)));
        (means, variances)
    }
}

fn exact<T: Scalar, W: Scalar, D: Dimension>(array: &ArrayView<'_, T, D>) -> Vec<Bounded<W>> {
    flat(array).into_iter().map(Bounded::exact).collect()
}

fn vector<P: Scalar, W: Scalar>(values: Vec<Bounded<W>>) -> Expected<Ix1> {
    stored::<P, W, _>(Ix1(values.len()), values)
}

impl Norm {
    /// Normalises `x` by its own statistics, then applies `(scale, bias)`.
    pub fn forward<'a, T: Scalar, P: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        parameters: (impl AsArray<'a, P, Ix1>, impl AsArray<'a, P, Ix1>),
        epsilon: f64,
    ) -> Normalized<D> {
        let x = x.into();
        let moments = self.classes(x.shape()).0.moments(&exact(&x));
        self.apply(&x, parameters, moments, epsilon)
    }

    /// Normalises `x` by a given `(mean, variance)`, then applies `(scale, bias)`.
    pub fn inference<'a, T: Scalar, P: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        parameters: (impl AsArray<'a, P, Ix1>, impl AsArray<'a, P, Ix1>),
        (mean, variance): (impl AsArray<'a, P, Ix1>, impl AsArray<'a, P, Ix1>),
        epsilon: f64,
    ) -> Expected<D> {
        let x = x.into();
        let sets = self.classes(x.shape()).0;
        let moments = (sets.values(mean), sets.values(variance));
        self.apply(&x, parameters, moments, epsilon).y
    }

    /// Moves `(mean, variance)` by the fraction `momentum` towards the mean and the unbiased
    /// variance of `x`.
    pub fn running<'a, T: Scalar, P: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        (mean, variance): (impl AsArray<'a, P, Ix1>, impl AsArray<'a, P, Ix1>),
        momentum: f64,
    ) -> (Expected<Ix1>, Expected<Ix1>) {
        let x = x.into();
        let sets = self.classes(x.shape()).0;
        let (means, variances) = sets.moments::<T::Accumulator>(&exact(&x));
        let size = (x.len() / sets.count) as f64;
        let step = Bounded::given(momentum);
        let moved = |old: Vec<Bounded<_>>, new: Vec<Bounded<_>>, factor: Bounded<_>| {
            let each = old.into_iter().zip(new);
            vector::<P, _>(Vec::from_iter(
                each.map(|(old, new)| old - step * old + step * (new * factor)),
            ))
        };
        let unbiased = Bounded::given(size) / Bounded::given((size - 1.0).max(1.0));
        (
            moved(sets.values(mean), means, Bounded::exact(1.0)),
            moved(sets.values(variance), variances, unbiased),
        )
    }

    /// The gradients of [`Self::forward`], from the `(mean, inverse_deviation)` that it gave. The
    /// bounds allow for a device that kept those before they were rounded to `P`.
    pub fn backward<'a, T: Scalar, P: Scalar, D: Dimension>(
        self,
        x: impl AsArray<'a, T, D>,
        scale: impl AsArray<'a, P, Ix1>,
        (mean, inverse): (impl AsArray<'a, P, Ix1>, impl AsArray<'a, P, Ix1>),
        dy: impl AsArray<'a, T, D>,
    ) -> NormGradients<D> {
        let (x, dy) = (x.into(), dy.into());
        assert_eq!(x.shape(), dy.shape(), "the shapes differ");
        let (shape, (sets, channels)) = (x.raw_dim(), self.classes(x.shape()));
        let (x, dy) = (exact::<T, T::Accumulator, D>(&x), exact(&dy));
        let unrounded =
            |saved: Vec<Bounded<_>>| Vec::from_iter(saved.into_iter().map(|it| it.rounded::<P>(1)));
        let (mean, inverse) = (
            unrounded(sets.values(mean)),
            unrounded(sets.values(inverse)),
        );
        let scale = channels.values(scale);
        let size = Bounded::given((x.len() / sets.count) as f64);
        let all = || 0..x.len();
        let normal = |at: usize| (x[at] - mean[sets.of(at)]) * inverse[sets.of(at)];
        let scaled = |at: usize| dy[at] * scale[channels.of(at)];
        let totals = sets.sums(all().map(scaled));
        let moments = sets.sums(all().map(|at| scaled(at) * normal(at)));
        let dx = all().map(|at| {
            let set = sets.of(at);
            (scaled(at) - (totals[set] + normal(at) * moments[set]) / size) * inverse[set]
        });
        NormGradients {
            x: stored::<T, _, D>(shape, dx),
            scale: vector::<P, _>(channels.sums(all().map(|at| dy[at] * normal(at)))),
            bias: vector::<P, _>(channels.sums(all().map(|at| dy[at]))),
        }
    }

    fn apply<'a, T: Scalar, P: Scalar, D: Dimension>(
        self,
        x: &ArrayView<'_, T, D>,
        (scale, bias): (impl AsArray<'a, P, Ix1>, impl AsArray<'a, P, Ix1>),
        (mean, variance): Moments<T::Accumulator>,
        epsilon: f64,
    ) -> Normalized<D> {
        let (sets, channels) = self.classes(x.shape());
        let (scale, bias) = (channels.values(scale), channels.values(bias));
        let invert = |variance: Bounded<_>| {
            (variance + Bounded::given(epsilon))
                .call(2, |x| x.clamp(0.0, f64::INFINITY).sqrt().recip())
        };
        let inverse = Vec::from_iter(variance.into_iter().map(invert));
        let y = exact(x).into_iter().enumerate().map(|(at, x)| {
            let normal = (x - mean[sets.of(at)]) * inverse[sets.of(at)];
            normal * scale[channels.of(at)] + bias[channels.of(at)]
        });
        Normalized {
            y: stored::<T, _, D>(x.raw_dim(), y),
            mean: vector::<P, _>(mean),
            inverse_deviation: vector::<P, _>(inverse),
        }
    }

    /// The classes that share statistics, and those that share parameters.
    fn classes(self, shape: &[usize]) -> (Classes, Classes) {
        let classes = |run, count| Classes { run, count };
        match self {
            Self::Batch => (
                classes(area(shape), shape[1]),
                classes(area(shape), shape[1]),
            ),
            Self::Layer(axes) => {
                let (outer, inner) = shape.split_at(shape.len() - axes);
                let inner = inner.iter().product();
                (classes(inner, outer.iter().product()), classes(1, inner))
            }
            Self::Group(groups) => {
                assert_eq!(shape[1] % groups, 0, "the groups are not equal");
                let sets = classes(shape[1] / groups * area(shape), shape[0] * groups);
                (sets, classes(area(shape), shape[1]))
            }
        }
    }
}
