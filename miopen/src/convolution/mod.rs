//! Convolutions.

mod fused;
mod plan;
mod search;

use std::ffi::c_int;

use hip::interop::Object;
use hip::{Error, ErrorKind, Result, call};

pub use fused::FusedPlan;
pub use plan::Plan;
pub use search::Search;

use crate::descriptor::{Described, image, ints};
use crate::shape::{self, invalid};
use crate::{Layout, Number, defects, sys};

/// A convolution of images of `N` axes, 4 or 5, from which plans are made.
///
/// A filter's shape is `[output channels, input channels / groups, (depth,) height, width]`, and it
/// is not flipped. Lists have one number for each axis of space.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// let halving = miopen::Convolution::new([8, 16, 32, 32], [64, 4, 3, 3])
///     .groups(4)
///     .stride([2, 2])
///     .padding([1, 1]);
/// assert_eq!(halving.output_shape()?, [8, 64, 16, 16]);
/// # Ok(()) }
/// ```
///
/// It cannot run before MIOpen has chosen a kernel for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "miopenConvolutionDescriptor_t")]
pub struct Convolution<const N: usize> {
    input: [usize; N],
    filter: [usize; N],
    stride: [usize; N],
    padding: [usize; N],
    dilation: [usize; N],
    groups: usize,
    /// If it is transposed, the output's extra length.
    transposed: Option<[usize; N]>,
    layout: Layout,
    search: Search,
    deterministic: bool,
}

impl<const N: usize> Convolution<N> {
    /// One with steps of 1, no padding and one group, for [`Layout::ChannelsFirst`].
    pub fn new(input: [usize; N], filter: [usize; N]) -> Self {
        const { assert!(N == 4 || N == 5, "an image has 4 or 5 axes") };
        Self {
            input,
            filter,
            stride: [1; N],
            padding: [0; N],
            dilation: [1; N],
            groups: 1,
            transposed: None,
            layout: Layout::default(),
            search: Search::default(),
            deterministic: false,
        }
    }

    /// Sets the step along each axis.
    #[must_use]
    pub fn stride<const S: usize>(mut self, stride: [usize; S]) -> Self {
        self.stride = shape::in_space(stride);
        self
    }

    /// Sets the number of zeros at both ends of each axis.
    #[must_use]
    pub fn padding<const S: usize>(mut self, padding: [usize; S]) -> Self {
        self.padding = shape::in_space(padding);
        self
    }

    /// Sets the distance between the filter's elements along each axis.
    #[must_use]
    pub fn dilation<const S: usize>(mut self, dilation: [usize; S]) -> Self {
        self.dilation = shape::in_space(dilation);
        self
    }

    /// Splits the channels into groups that do not mix. One for each channel is depthwise.
    #[must_use]
    #[doc(alias = "miopenSetConvolutionGroupCount")]
    pub fn groups(mut self, groups: usize) -> Self {
        self.groups = groups;
        self
    }

    /// Makes it the transpose, whose stride enlarges the image and whose padding crops it.
    ///
    /// The filter's shape is then `[input channels, output channels / groups, ..]`. The output is
    /// longer by `output_padding`, which is less than the stride.
    #[must_use]
    #[doc(alias = "miopenTranspose", alias = "deconvolution")]
    pub fn transposed<const S: usize>(mut self, output_padding: [usize; S]) -> Self {
        self.transposed = Some(shape::in_space(output_padding));
        self
    }

    /// Sets the layout that MIOpen works in, for the filter too. Operands in another are copied.
    #[must_use]
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = layout;
        self
    }

    /// Sets how the kernel is chosen.
    #[must_use]
    pub fn search(mut self, search: Search) -> Self {
        self.search = search;
        self
    }

    /// Allows only kernels whose results are the same in every run, which may be slower.
    #[must_use]
    #[doc(alias = "MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC")]
    pub fn deterministic(mut self, deterministic: bool) -> Self {
        self.deterministic = deterministic;
        self
    }

    /// The shape of the output.
    ///
    /// # Errors
    /// If the channels do not agree with the filter and the groups, the filter does not fit the
    /// padded input, a length, stride or dilation is zero, or a tensor has 2³¹ elements or more.
    #[doc(alias = "miopenGetConvolutionNdForwardOutputDim")]
    pub fn output_shape(&self) -> Result<[usize; N]> {
        shape::elements(&self.input)?;
        shape::elements(&self.filter)?;
        let mut output = self.input;
        output[1] = self.output_channels()?;
        for (axis, len) in output.iter_mut().enumerate().skip(2) {
            *len = self.output_length(axis)?;
        }
        shape::elements(&output).map(|_| output)
    }

    fn output_channels(&self) -> Result<usize> {
        let (groups, split) = (self.groups, self.filter[0]);
        if groups == 0 || !split.is_multiple_of(groups) {
            let message = format_args!("{split} filters do not make {groups} equal groups");
            return Err(invalid(message));
        }
        let joined = self.filter[1] * groups;
        let (input, output) = match self.transposed {
            None => (joined, split),
            Some(_) => (split, joined),
        };
        if input != self.input[1] {
            let (filter, found) = (self.filter, self.input[1]);
            let message = format_args!(
                "filter {filter:?} in {groups} groups needs {input} input channels, not {found}"
            );
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        Ok(output)
    }

    fn output_length(&self, axis: usize) -> Result<usize> {
        let (len, stride, padding) = (self.input[axis], self.stride[axis], self.padding[axis]);
        if self.dilation[axis] == 0 || stride == 0 {
            return Err(invalid("a dilation or a stride is zero"));
        }
        ints(&[stride, padding, self.dilation[axis]])?;
        let window = self.dilation[axis] * (self.filter[axis] - 1) + 1;
        let Some(extra) = self.transposed.map(|extra| extra[axis]) else {
            return shape::places(len, window, stride, padding);
        };
        if extra >= stride {
            let message = format_args!("output padding {extra} is not less than stride {stride}");
            return Err(invalid(message));
        }
        let uncropped = (len - 1) * stride + window + extra;
        if uncropped <= 2 * padding {
            let message = format_args!("padding {padding} crops all of {uncropped} elements");
            return Err(invalid(message));
        }
        let output = uncropped - 2 * padding;
        shape::places(output, window, stride, padding).map(|_| output)
    }

    fn explain(&self, error: Error) -> Error {
        let (input, filter) = (self.input, self.filter);
        error.context(format_args!("convolution of {input:?} with {filter:?}"))
    }

    /// The shapes of MIOpen's input, filter and output. A transpose is the convolution from its
    /// output to its input.
    fn shapes(&self, output: [usize; N]) -> [[usize; N]; 3] {
        match self.transposed {
            None => [self.input, self.filter, output],
            Some(_) => [output, self.filter, self.input],
        }
    }

    /// Describes it to MIOpen.
    fn describe<T: Number>(&self, output: [usize; N]) -> Result<Described> {
        let shapes @ [x, _, y] = self.shapes(output);
        defects::check_sizes::<T, N>(shapes, self.groups, self.layout)?;
        let tensor = |shape: [usize; N]| image::<T>(self.layout, &shape);
        let (padding, stride) = (ints(&self.padding[2..])?, ints(&self.stride[2..])?);
        let (dilation, [groups, ..]) = (ints(&self.dilation[2..])?, ints(&[self.groups])?);
        let attribute = sys::miopenConvolutionAttrib_t::MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC;
        // SAFETY: the functions are a pair, and the lists come with their length.
        let convolution = unsafe {
            let create = |out| call!(sys::miopenCreateConvolutionDescriptor(out));
            let convolution = Object::new(create, &sys::miopenDestroyConvolutionDescriptor)?;
            let raw = convolution.as_raw();
            call!(sys::miopenInitConvolutionNdDescriptor(
                raw,
                N as c_int - 2,
                padding.as_ptr(),
                stride.as_ptr(),
                dilation.as_ptr(),
                sys::miopenConvolutionMode_t::miopenConvolution
            ))?;
            call!(sys::miopenSetConvolutionGroupCount(raw, groups))?;
            call!(sys::miopenSetConvolutionAttribute(
                raw,
                attribute,
                self.deterministic.into()
            ))?;
            convolution
        };
        Ok(Described {
            convolution,
            x: tensor(x)?,
            w: tensor(self.filter)?,
            y: tensor(y)?,
        })
    }
}
