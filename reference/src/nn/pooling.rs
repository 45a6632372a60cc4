//! Pooling and its gradient.

use ndarray::{Array, ArrayView, AsArray, Dimension, IntoDimension};

use super::bounded::{Bounded, flat, stored};
use super::window::{Window, area};
use crate::{Expected, Scalar};

/// What a window of pooling gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PoolingMode {
    /// The largest element.
    Max,
    /// The mean of the elements that are not padding.
    Average,
    /// The mean, with padding counted as zeros.
    AverageWithPadding,
}

/// Pooling over the axes of space. Every method panics if the shapes do not agree, or if a window
/// lies wholly in the padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pooling {
    mode: PoolingMode,
    size: Vec<usize>,
    window: Window,
}

impl Pooling {
    /// Pooling with a window of `size`.
    pub fn new(mode: PoolingMode, size: &[usize], stride: &[usize], padding: &[usize]) -> Self {
        let window = Window {
            stride: stride.to_vec(),
            padding: padding.to_vec(),
            ..Window::new(size.len())
        };
        let size = size.to_vec();
        Self { mode, size, window }
    }

    /// The shape of the output.
    pub fn output_shape(&self, input: &[usize]) -> Vec<usize> {
        [&input[..2], &self.window.output(&input[2..], &self.size)].concat()
    }

    /// The pooled `x`.
    pub fn forward<'a, T: Scalar, D: Dimension>(&self, x: impl AsArray<'a, T, D>) -> Expected<D> {
        let x = x.into();
        let (values, winners) = (flat(&x), self.winners(&x));
        let each = self
            .windows(x.shape())
            .into_iter()
            .zip(&winners)
            .enumerate();
        let y = each.map(|(at, (window, winner))| match self.mode {
            PoolingMode::Max => {
                Bounded::exact(values[at / area(winners.shape()) * area(x.shape()) + winner])
            }
            _ => {
                let sum = Bounded::sum(window.iter().map(|&at| Bounded::exact(values[at])));
                sum / self.divisor(&window)
            }
        });
        stored::<T, T::Accumulator, D>(winners.raw_dim(), y)
    }

    /// For each output, the row-major position in space of its window's last NaN, or else of its
    /// first largest element.
    pub fn winners<'a, T: Scalar, D: Dimension>(
        &self,
        x: impl AsArray<'a, T, D>,
    ) -> Array<usize, D> {
        let x = x.into();
        let (values, mut shape) = (flat(&x), x.raw_dim());
        shape
            .slice_mut()
            .copy_from_slice(&self.output_shape(x.shape()));
        let winner = |window: Vec<usize>| {
            let better = |best: usize, at: usize| {
                if values[at] > values[best] || values[at].is_nan() {
                    at
                } else {
                    best
                }
            };
            window
                .into_iter()
                .reduce(better)
                .expect("a window is empty")
                % area(x.shape())
        };
        let winners = self.windows(x.shape()).into_iter().map(winner).collect();
        Array::from_shape_vec(shape, winners).expect("each output has a window")
    }

    /// The gradient by an input of `shape`. Only [`PoolingMode::Max`] uses the `winners`.
    pub fn backward<'a, T: Scalar, D: Dimension>(
        &self,
        winners: impl AsArray<'a, usize, D>,
        dy: impl AsArray<'a, T, D>,
        shape: impl IntoDimension<Dim = D>,
    ) -> Expected<D> {
        let (dy, shape): (ArrayView<'_, T, D>, D) = (dy.into(), shape.into_dimension());
        assert_eq!(
            dy.shape(),
            self.output_shape(shape.slice()),
            "the shape of dy"
        );
        let winners = Vec::from_iter(winners.into());
        let mut terms = vec![Vec::new(); shape.size()];
        let each = self.windows(shape.slice()).into_iter().zip(flat(&dy));
        for (output, (window, dy)) in each.enumerate() {
            for &at in &window {
                if self.mode != PoolingMode::Max {
                    terms[at].push(Bounded::exact(dy) / self.divisor(&window));
                } else if at % area(shape.slice()) == *winners[output] {
                    terms[at].push(Bounded::exact(dy));
                }
            }
        }
        stored::<T, T, D>(shape, terms.into_iter().map(Bounded::sum))
    }

    fn divisor<W: Scalar>(&self, window: &[usize]) -> Bounded<W> {
        Bounded::exact(match self.mode {
            PoolingMode::AverageWithPadding => self.size.iter().product(),
            _ => window.len(),
        } as f64)
    }

    /// For each output, the positions of its elements in the whole input.
    fn windows(&self, input: &[usize]) -> Vec<Vec<usize>> {
        let outputs = area(&self.output_shape(input));
        let taps = self.window.taps(&input[2..], &self.size);
        let mut windows = vec![Vec::new(); input[0] * input[1] * outputs];
        for (plane, windows) in windows.chunks_mut(outputs).enumerate() {
            for tap in &taps {
                windows[tap.output].push(plane * area(input) + tap.input);
            }
        }
        windows
    }
}
