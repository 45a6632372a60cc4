//! What a convolution is asked to do, and the checks on that.

use std::array::from_fn;
use std::ffi::c_int;

use hip::map::Float;
use hip::storage::Storage;
use hip::{Element, Error, ErrorKind, Result, Span, Strided, TensorView, TensorViewMut};
use miopen::Convolution;

use super::sys::{cudnnConvolutionMode_t, cudnnTensorFormat_t};
use crate::driver::Operand;
use crate::status::{invalid, unsupported};

/// Checks that no number of a list is below `least`.
fn at_least(least: c_int, what: &str, numbers: &[c_int]) -> Result<Vec<usize>> {
    if numbers.iter().any(|&number| number < least) {
        let message = format_args!("the {what} are {numbers:?}, but none can be below {least}");
        return Err(invalid(message));
    }
    Ok(numbers.iter().map(|&number| number as usize).collect())
}

/// The lengths and strides of a tensor or filter.
#[derive(Debug)]
pub(super) struct Geometry {
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl Geometry {
    pub(super) fn strided(dims: &[c_int], strides: &[c_int]) -> Result<Self> {
        if dims.len() != strides.len() {
            let message = format_args!("shape {dims:?} cannot have strides {strides:?}");
            return Err(invalid(message));
        }
        Ok(Self {
            shape: at_least(1, "lengths", dims)?,
            strides: at_least(0, "strides", strides)?,
        })
    }

    pub(super) fn dense(format: cudnnTensorFormat_t, dims: &[c_int]) -> Result<Self> {
        let shape = at_least(1, "lengths", dims)?;
        let mut axes = Vec::from_iter(0..shape.len());
        match format {
            cudnnTensorFormat_t::CUDNN_TENSOR_NHWC if axes.len() > 2 => axes[1..].rotate_left(1),
            cudnnTensorFormat_t::CUDNN_TENSOR_NCHW_VECT_C => {
                return Err(unsupported("CUDNN_TENSOR_NCHW_VECT_C is for integers"));
            }
            _ => {}
        }
        let (mut strides, mut stride) = (vec![0; shape.len()], 1usize);
        for axis in axes.into_iter().rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(shape[axis]);
        }
        Ok(Self { shape, strides })
    }

    /// Lays it over `memory`, or says why it does not fit. It has passed [`Problem::check`].
    pub(super) fn over<T: Element, S: Storage, const N: usize>(
        &self,
        name: &str,
        memory: Span<T, S>,
    ) -> Result<Strided<T, S, N>> {
        let strides = from_fn(|axis| self.strides[axis].cast_signed());
        Strided::with_strides(memory, from_fn(|axis| self.shape[axis]), strides)
            .map_err(|error| error.context(format_args!("operand {name}")))
    }
}

/// How a filter moves over an image. Each list has a number for each axis of space.
#[derive(Debug)]
pub(super) struct Window {
    pub(super) padding: Vec<usize>,
    pub(super) stride: Vec<usize>,
    pub(super) dilation: Vec<usize>,
    pub(super) groups: usize,
    pub(super) flipped: bool,
}

impl Window {
    pub(super) fn new(
        pads: &[c_int],
        strides: &[c_int],
        dilations: &[c_int],
        mode: cudnnConvolutionMode_t,
    ) -> Result<Self> {
        if [strides.len(), dilations.len()] != [pads.len(); 2] {
            return Err(invalid(format_args!(
                "pads {pads:?}, strides {strides:?} and dilations {dilations:?} differ in length"
            )));
        }
        Ok(Self {
            padding: at_least(0, "pads", pads)?,
            stride: at_least(1, "strides", strides)?,
            dilation: at_least(1, "dilations", dilations)?,
            groups: 1,
            flipped: mode == cudnnConvolutionMode_t::CUDNN_CONVOLUTION,
        })
    }

    /// The same for `miopen`, if the window has `S` axes, which is `N - 2`.
    pub(super) fn convolution<const N: usize, const S: usize>(
        &self,
        x: [usize; N],
        filter: [usize; N],
    ) -> Convolution<N> {
        Convolution::new(x, filter)
            .padding::<S>(from_fn(|axis| self.padding[axis]))
            .stride::<S>(from_fn(|axis| self.stride[axis]))
            .dilation::<S>(from_fn(|axis| self.dilation[axis]))
            .groups(self.groups)
    }
}

/// Which of the input, the filter and the output is computed from the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pass {
    Forward,
    InputGradient,
    FilterGradient,
}

impl Pass {
    /// Puts things of the input, filter and output in the order that [`miopen::Plan::run`] takes.
    pub(super) fn operands<T>(self, [x, filter, y]: [T; 3]) -> [T; 3] {
        match self {
            Self::Forward => [x, filter, y],
            Self::InputGradient => [y, filter, x],
            Self::FilterGradient => [y, x, filter],
        }
    }

    /// The inverse of [`Self::operands`].
    pub(super) fn tensors<T>(self, [first, second, output]: [T; 3]) -> [T; 3] {
        match self {
            Self::Forward => [first, second, output],
            Self::InputGradient => [output, second, first],
            Self::FilterGradient => [second, output, first],
        }
    }
}

/// One pass of a convolution.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub(super) pass: Pass,
    pub(super) window: &'a Window,
    /// The input, the filter and the output.
    pub(super) tensors: [&'a Geometry; 3],
}

impl Problem<'_> {
    /// Checks that the shapes agree, with 4 or 5 axes and fewer than 2³¹ elements each.
    pub(super) fn check(&self) -> Result<()> {
        let ranks = self.tensors.map(|tensor| tensor.shape.len());
        match (self.window.padding.len(), ranks) {
            (2, [4, 4, 4]) => self.check_output::<4, 2>(),
            (3, [5, 5, 5]) => self.check_output::<5, 3>(),
            (space, _) => Err(invalid(format_args!(
                "a convolution has 2 or 3 axes of space and tensors with 2 more, \
                 but this has {space}, and tensors with {ranks:?}"
            ))),
        }
    }

    fn check_output<const N: usize, const S: usize>(&self) -> Result<()> {
        let [x, filter, y] = self.tensors.map(|it| from_fn(|axis| it.shape[axis]));
        let wanted = self.window.convolution::<N, S>(x, filter).output_shape()?;
        if y == wanted {
            return Ok(());
        }
        let message = format_args!("{x:?} with filter {filter:?} gives {wanted:?}, not {y:?}");
        Err(Error::new(ErrorKind::ShapeMismatch, message))
    }
}

/// `output = alpha pass(inputs) + beta output`, for shapes that agree.
pub(super) struct Job<'a, T, const N: usize> {
    pub(super) pass: Pass,
    pub(super) window: &'a Window,
    /// Alpha and beta.
    pub(super) factors: [f64; 2],
    pub(super) inputs: [TensorView<'a, T, N>; 2],
    pub(super) output: TensorViewMut<'a, T, N>,
}

impl<'a, T: Float, const N: usize> Job<'a, T, N> {
    /// Lays a checked `problem` of `N` axes over its operands.
    pub(super) fn new(
        problem: Problem<'a>,
        factors: [f64; 2],
        [first, second, output]: &'a mut [Operand<'_>; 3],
    ) -> Result<Self> {
        let Problem { pass, window, .. } = problem;
        let [a, b, c] = pass.operands(problem.tensors);
        let names = match pass {
            Pass::Forward => ["x", "w", "y"],
            Pass::InputGradient => ["dy", "w", "dx"],
            Pass::FilterGradient => ["dy", "x", "dw"],
        };
        let first = a.over(names[0], first.get()?)?;
        let mut second = b.over(names[1], second.get()?)?;
        let mut output = c.over(names[2], output.get_mut()?)?;
        for axis in (2..N).filter(|_| window.flipped) {
            match pass {
                Pass::FilterGradient => output = output.flip(axis)?,
                _ => second = second.flip(axis)?,
            }
        }
        Ok(Self {
            pass,
            window,
            factors,
            inputs: [first, second],
            output,
        })
    }
}
