//! Convolution and its gradients.

use ndarray::{ArrayView, AsArray, Dimension, IntoDimension, Ix1};

use super::Activation;
use super::bounded::{Bounded, flat, stored};
use super::window::{Window, area};
use crate::rounding::{dot_bound, gamma};
use crate::{Expected, Scalar};

/// A convolution as neural networks mean it: the filter is not flipped.
///
/// A filter has the axes output channel, input channel within the group, then space. A transposed
/// convolution is [`Self::input_gradient`]. Every method panics if the shapes do not agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Convolution {
    window: Window,
    groups: usize,
}

/// The operands, in the order of their shapes and positions below.
const INPUT: usize = 0;
const FILTER: usize = 1;
const OUTPUT: usize = 2;

impl Convolution {
    /// One over `axes` axes of space, with no padding and one group.
    pub fn new(axes: usize) -> Self {
        Self {
            window: Window::new(axes),
            groups: 1,
        }
    }

    /// Sets the step along each axis.
    #[must_use]
    pub fn stride(mut self, stride: &[usize]) -> Self {
        self.window.stride = stride.to_vec();
        self
    }

    /// Sets the number of zeros at both ends of each axis.
    #[must_use]
    pub fn padding(mut self, padding: &[usize]) -> Self {
        self.window.padding = padding.to_vec();
        self
    }

    /// Sets the distance between the filter's elements along each axis.
    #[must_use]
    pub fn dilation(mut self, dilation: &[usize]) -> Self {
        self.window.dilation = dilation.to_vec();
        self
    }

    /// Splits the channels into groups that do not mix.
    #[must_use]
    pub fn groups(mut self, groups: usize) -> Self {
        self.groups = groups;
        self
    }

    /// The convolution of `x` with `filter`.
    pub fn forward<'a, T: Scalar, D: Dimension>(
        &self,
        x: impl AsArray<'a, T, D>,
        filter: impl AsArray<'a, T, D>,
    ) -> Expected<D> {
        let (shape, y) = self.output(&x.into(), &filter.into());
        stored::<T, T, D>(shape, y)
    }

    /// `activation` of the convolution plus a `bias` for each channel. Each step may be stored.
    pub fn fused<'a, T: Scalar, D: Dimension>(
        &self,
        x: impl AsArray<'a, T, D>,
        filter: impl AsArray<'a, T, D>,
        bias: impl AsArray<'a, T, Ix1>,
        activation: Activation,
    ) -> Expected<D> {
        let ((shape, y), bias) = (self.output(&x.into(), &filter.into()), flat(&bias.into()));
        assert_eq!(bias.len(), shape[1], "each channel needs one bias");
        let area = area(shape.slice());
        let y = y.into_iter().enumerate().map(|(at, y)| {
            activation.of(y.rounded::<T>(1) + Bounded::exact(bias[at / area % bias.len()]))
        });
        stored::<T, T, D>(shape, y)
    }

    /// The gradient by an input of `shape`. The sum may be stored after each place in the filter.
    pub fn input_gradient<'a, T: Scalar, D: Dimension>(
        &self,
        dy: impl AsArray<'a, T, D>,
        filter: impl AsArray<'a, T, D>,
        shape: impl IntoDimension<Dim = D>,
    ) -> Expected<D> {
        let (dy, filter, shape) = (dy.into(), filter.into(), shape.into_dimension());
        let shapes = [shape.slice(), filter.shape(), dy.shape()];
        let factors = [(OUTPUT, flat(&dy)), (FILTER, flat(&filter))];
        let dx = self.contract(shapes, factors, INPUT, area(filter.shape()));
        stored::<T, T, D>(shape, dx)
    }

    /// The gradient by a filter of `shape`. The sum may be stored after each image.
    pub fn filter_gradient<'a, T: Scalar, D: Dimension>(
        &self,
        dy: impl AsArray<'a, T, D>,
        x: impl AsArray<'a, T, D>,
        shape: impl IntoDimension<Dim = D>,
    ) -> Expected<D> {
        let (dy, x, shape) = (dy.into(), x.into(), shape.into_dimension());
        let shapes = [x.shape(), shape.slice(), dy.shape()];
        let factors = [(OUTPUT, flat(&dy)), (INPUT, flat(&x))];
        let gradient = self.contract(shapes, factors, FILTER, x.shape()[0]);
        stored::<T, T, D>(shape, gradient)
    }

    /// The shape of the output.
    pub fn output_shape(&self, input: &[usize], filter: &[usize]) -> Vec<usize> {
        assert_eq!(input[1], filter[1] * self.groups, "the channels differ");
        assert_eq!(filter[0] % self.groups, 0, "the groups are not equal");
        let space = self.window.output(&input[2..], &filter[2..]);
        [vec![input[0], filter[0]], space].concat()
    }

    fn output<T: Scalar, D: Dimension>(
        &self,
        x: &ArrayView<'_, T, D>,
        filter: &ArrayView<'_, T, D>,
    ) -> (D, Vec<Bounded<T>>) {
        let mut shape = x.raw_dim();
        let lengths = self.output_shape(x.shape(), filter.shape());
        shape.slice_mut().copy_from_slice(&lengths);
        let factors = [(INPUT, flat(x)), (FILTER, flat(filter))];
        let y = self.contract([x.shape(), filter.shape(), &lengths], factors, OUTPUT, 0);
        (shape, y)
    }

    /// Wherever an input, a weight and an output meet, adds the product of two to the third. The
    /// sum is rounded to `T` up to `stores` times on the way.
    fn contract<T: Scalar>(
        &self,
        shapes: [&[usize]; 3],
        [(first, a), (second, b)]: [(usize, Vec<f64>); 2],
        result: usize,
        stores: usize,
    ) -> Vec<Bounded<T>> {
        let [input, filter, output] = shapes;
        assert_eq!(
            output,
            self.output_shape(input, filter),
            "the output's shape"
        );
        let taps = self.window.taps(&input[2..], &filter[2..]);
        let mut sums = vec![(0.0, 0.0, 0); shapes[result].iter().product()];
        for plane in 0..output[0] * output[1] {
            let (image, to) = (plane / output[1], plane % output[1]);
            let group = to / (output[1] / self.groups);
            for from in 0..filter[1] {
                let x = (image * input[1] + group * filter[1] + from) * area(input);
                let (w, y) = ((to * filter[1] + from) * area(filter), plane * area(output));
                for tap in &taps {
                    let at = [x + tap.input, w + tap.window, y + tap.output];
                    let product = a[at[first]] * b[at[second]];
                    let (sum, magnitude, terms) = &mut sums[at[result]];
                    *sum += product;
                    *magnitude += product.abs();
                    *terms += 1;
                }
            }
        }
        let bounded = |(sum, magnitude, terms): (f64, f64, usize)| {
            let error =
                dot_bound::<T::Accumulator>(terms, magnitude) + gamma::<f64>(terms) * magnitude;
            let storing = gamma::<T>(stores) * (magnitude + error) + stores as f64 * T::SMALLEST;
            Bounded::new(sum, error + storing)
        };
        sums.into_iter().map(bounded).collect()
    }
}
