//! Convolutions, against their definition. The values are small integers, so every sum is exact.

use std::sync::Arc;

use cudarc::cudnn::sys::cudnnConvolutionFwdAlgo_t::{self as Algo, *};
use cudarc::cudnn::sys::cudnnConvolutionMode_t::{CUDNN_CONVOLUTION, CUDNN_CROSS_CORRELATION};
use cudarc::cudnn::sys::cudnnStatus_t::{CUDNN_STATUS_BAD_PARAM, CUDNN_STATUS_NOT_SUPPORTED};
use cudarc::cudnn::sys::cudnnTensorFormat_t::{CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC};
use cudarc::cudnn::{
    ConvBackwardData, ConvBackwardFilter, ConvForward, Cudnn, CudnnDataType, CudnnError,
};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaSlice, CudaStream};
use half::{bf16, f16};
use testkit::Outcome;

use crate::numbers::{Number, integers};
use crate::{Result, assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        forward_f32,
        forward_f64,
        forward_f16,
        forward_bf16,
        gradients_f32,
        gradients_f64,
        gradients_f16,
        captured_f32,
        captured_bf16,
        every_algorithm_gives_the_same,
        a_sum_is_scaled_before_it_is_rounded,
        misuse_names_its_cause,
        a_handle_ends_with_its_thread,
        cpu_only(plans_are_kept),
        cpu_only(a_problem_that_miopen_refuses_is_computed),
        cpu_only(a_batch_too_large_for_miopen_is_split),
    ]
}

#[derive(Clone, Copy, Debug)]
struct Case {
    x: &'static [i32],
    filter: &'static [i32],
    /// Those of `x`, if it is not dense.
    strides: Option<&'static [i32]>,
    /// The padding, stride and dilation.
    window: [&'static [i32]; 3],
    groups: i32,
    flipped: bool,
    channels_last: bool,
    factors: (f64, f64),
}

const PLAIN: Case = Case {
    x: &[2, 4, 5, 6],
    filter: &[6, 4, 3, 2],
    strides: None,
    window: [&[1, 0], &[1, 1], &[1, 1]],
    groups: 1,
    flipped: false,
    channels_last: false,
    factors: (1.0, 0.0),
};

#[rustfmt::skip]
const CASES: [Case; 8] = [
    PLAIN,
    Case { window: [&[2, 1], &[2, 3], &[2, 1]], factors: (2.0, -1.0), ..PLAIN },
    // These two are how candle passes a sequence, and a transposed and narrowed image.
    Case {
        x: &[2, 3, 9, 1], filter: &[2, 3, 3, 1], strides: Some(&[27, 1, 3, 1]),
        window: [&[2, 0], &[2, 1], &[2, 1]], ..PLAIN
    },
    Case { strides: Some(&[200, 48, 1, 7]), factors: (0.5, 0.0), ..PLAIN },
    Case { filter: &[6, 2, 3, 2], groups: 2, flipped: true, ..PLAIN },
    Case { channels_last: true, ..PLAIN },
    Case { filter: &[3, 4, 1, 1], window: [&[2, 1], &[1, 2], &[1, 1]], ..PLAIN },
    Case {
        x: &[2, 2, 3, 4, 5], filter: &[3, 2, 2, 2, 3],
        window: [&[1, 0, 1], &[1, 1, 2], &[1, 2, 1]], ..PLAIN
    },
];

/// One that repeats an image, and so can only be read.
const BROADCAST: Case = Case {
    strides: Some(&[0, 30, 6, 1]),
    ..PLAIN
};

/// Every index of a shape.
fn indices(shape: &[i32]) -> Vec<Vec<i32>> {
    shape.iter().fold(vec![vec![]], |heads, &len| {
        let longer = |head: Vec<i32>| (0..len).map(move |last| [&head[..], &[last]].concat());
        heads.into_iter().flat_map(longer).collect()
    })
}

fn offset(index: &[i32], strides: &[i32]) -> usize {
    index
        .iter()
        .zip(strides)
        .map(|(i, s)| (i * s) as usize)
        .sum()
}

impl Case {
    /// The shapes of the input, the filter and the output.
    fn shapes(&self) -> [Vec<i32>; 3] {
        let [padding, stride, dilation] = self.window;
        let space = (0..padding.len()).map(|axis| {
            let window = dilation[axis] * (self.filter[axis + 2] - 1) + 1;
            (self.x[axis + 2] + 2 * padding[axis] - window) / stride[axis] + 1
        });
        let y = [self.x[0], self.filter[0]].into_iter().chain(space);
        [self.x.to_vec(), self.filter.to_vec(), y.collect()]
    }

    fn strides(&self) -> [Vec<i32>; 3] {
        let [x, filter, y] = self.shapes().map(|it| match self.channels_last {
            true => vec![it[1] * it[2] * it[3], 1, it[1] * it[3], it[1]],
            false => Vec::from_iter((1..=it.len()).map(|axis| it[axis..].iter().product())),
        });
        [self.strides.map_or(x, <[i32]>::to_vec), filter, y]
    }

    /// The offsets in the input, the filter and the output of each term.
    fn terms(&self) -> Vec<[usize; 3]> {
        let ([x, filter, y], strides) = (self.shapes(), self.strides());
        let ([padding, stride, dilation], mut terms) = (self.window, Vec::new());
        for to in indices(&y) {
            for tap in indices(&filter).iter().filter(|tap| tap[0] == to[1]) {
                let group = to[1] / (y[1] / self.groups);
                let mut from = vec![to[0], group * filter[1] + tap[1]];
                for axis in 2..x.len() {
                    let turned = filter[axis] - 1 - tap[axis];
                    let along = if self.flipped { turned } else { tap[axis] };
                    let corner = to[axis] * stride[axis - 2] - padding[axis - 2];
                    from.push(corner + along * dilation[axis - 2]);
                }
                if from.iter().zip(&x).all(|(at, &len)| (0..len).contains(at)) {
                    terms.push([0, 1, 2].map(|it| offset([&from, tap, &to][it], &strides[it])));
                }
            }
        }
        terms
    }

    /// Queues the pass that computes tensor `result`, with new descriptors as candle does.
    fn launch<T: CudnnDataType + Number, C: CudnnDataType>(
        &self,
        cudnn: &Arc<Cudnn>,
        (result, algo): (usize, Option<Algo>),
        [xs, ws, ys]: &mut [CudaSlice<T>; 3],
    ) -> std::result::Result<(), CudnnError> {
        let (shapes, strides) = (self.shapes(), self.strides());
        let mode = [CUDNN_CROSS_CORRELATION, CUDNN_CONVOLUTION][usize::from(self.flipped)];
        let format = [CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC][usize::from(self.channels_last)];
        let [padding, stride, dilation] = self.window;
        let conv = &mut cudnn.create_convnd::<C>(padding, stride, dilation, mode)?;
        conv.set_group_count(self.groups)?;
        let x = &cudnn.create_nd_tensor::<T>(self.x, &strides[0])?;
        let w = &cudnn.create_nd_filter::<T>(format, self.filter)?;
        let y = &match shapes[2][..].try_into() {
            Ok(shape) => cudnn.create_4d_tensor::<T>(format, shape)?,
            Err(_) => cudnn.create_nd_tensor::<T>(&shapes[2], &strides[2])?,
        };
        let factors = (T::of(self.factors.0), T::of(self.factors.1));
        let none = None::<&mut CudaSlice<u8>>;
        // SAFETY: the port asks for nothing.
        unsafe {
            match result {
                0 => {
                    let pass = ConvBackwardData {
                        conv,
                        dx: x,
                        w,
                        dy: y,
                    };
                    pass.launch(pass.pick_algorithm()?, none, factors, xs, ws, ys)
                }
                1 => {
                    let pass = ConvBackwardFilter {
                        conv,
                        x,
                        dw: w,
                        dy: y,
                    };
                    pass.launch(pass.pick_algorithm()?, none, factors, xs, ws, ys)
                }
                _ => {
                    let pass = ConvForward { conv, x, w, y };
                    let algo = algo.map_or_else(|| pass.pick_algorithm(), Ok)?;
                    assert_eq!(pass.get_workspace_size(algo)?, 0);
                    pass.launch(algo, none, factors, xs, ws, ys)
                }
            }
        }
    }

    /// Checks that `queue` computes tensor `result`, and leaves the gaps in it as they were.
    fn check<T: Number>(
        &self,
        stream: &Arc<CudaStream>,
        result: usize,
        queue: impl FnOnce(&mut [CudaSlice<T>; 3]) -> Result<()>,
    ) -> Outcome {
        let (shapes, strides, (alpha, beta)) = (self.shapes(), self.strides(), self.factors);
        let offsets = |it: usize| {
            Vec::from_iter(
                indices(&shapes[it])
                    .iter()
                    .map(|at| offset(at, &strides[it])),
            )
        };
        let mut values = [0, 1, 2].map(|it| integers(offsets(it).pop().unwrap_or(0) + 1, it));
        let mut wanted = values[result].clone();
        for at in offsets(result) {
            wanted[at] *= beta;
            if beta == 0.0 {
                values[result][at] = f64::NAN;
            }
        }
        for term in self.terms() {
            let others = (0..3).filter(|&it| it != result);
            wanted[term[result]] += alpha * others.map(|it| values[it][term[it]]).product::<f64>();
        }
        let [x, w, y] = values.map(|values| T::upload(stream, &values));
        let mut tensors = [x?, w?, y?];
        queue(&mut tensors)?;
        assert_eq!(
            T::download(&tensors[result])?,
            wanted,
            "tensor {result} of {self:?}"
        );
        Ok(())
    }
}

/// A stream, and a handle on it.
struct Setup(Arc<CudaStream>, Arc<Cudnn>);

impl Setup {
    fn new() -> Result<Self> {
        let stream = stream()?;
        Ok(Self(stream.clone(), Cudnn::new(stream)?))
    }

    fn check<T: CudnnDataType + Number, C: CudnnDataType>(
        &self,
        case: &Case,
        result: usize,
    ) -> Outcome {
        case.check(&self.0, result, |tensors| {
            Ok(case.launch::<T, C>(&self.1, (result, None), tensors)?)
        })
    }
}

fn forward<T: CudnnDataType + Number, C: CudnnDataType>() -> Outcome {
    let setup = Setup::new()?;
    (CASES.iter().chain([&BROADCAST])).try_for_each(|case| setup.check::<T, C>(case, 2))
}

fn gradients<T: CudnnDataType + Number, C: CudnnDataType>() -> Outcome {
    let setup = Setup::new()?;
    for case in &CASES {
        setup.check::<T, C>(case, 0)?;
        setup.check::<T, C>(case, 1)?;
    }
    Ok(())
}

/// MIOpen cannot be captured, so these reach the direct kernel, which a plain run has not loaded.
fn captured<T: CudnnDataType + Number>() -> Outcome {
    let Setup(stream, cudnn) = Setup::new()?;
    for (case, result) in CASES.iter().flat_map(|case| [0, 1, 2].map(|it| (case, it))) {
        case.check::<T>(&stream, result, |tensors| {
            stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
            let queued = case.launch::<T, f32>(&cudnn, (result, None), tensors);
            let graph = stream.end_capture(CUgraphInstantiate_flags(0))?;
            queued?;
            Ok(graph.expect("it has a kernel").launch()?)
        })?;
    }
    Ok(())
}

fn forward_f32() -> Outcome {
    forward::<f32, f32>()
}

fn forward_f64() -> Outcome {
    forward::<f64, f64>()
}

fn forward_f16() -> Outcome {
    forward::<f16, f16>()
}

fn forward_bf16() -> Outcome {
    forward::<bf16, f32>()
}

fn gradients_f32() -> Outcome {
    gradients::<f32, f32>()
}

fn gradients_f64() -> Outcome {
    gradients::<f64, f64>()
}

fn gradients_f16() -> Outcome {
    gradients::<f16, f32>()
}

fn captured_f32() -> Outcome {
    captured::<f32>()
}

fn captured_bf16() -> Outcome {
    captured::<bf16>()
}

fn every_algorithm_gives_the_same() -> Outcome {
    let Setup(stream, cudnn) = Setup::new()?;
    [
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
        CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
        CUDNN_CONVOLUTION_FWD_ALGO_DIRECT,
        CUDNN_CONVOLUTION_FWD_ALGO_FFT,
        CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING,
        CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
        CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED,
    ]
    .into_iter()
    .try_for_each(|algo| {
        PLAIN.check(&stream, 2, |tensors| {
            Ok(PLAIN.launch::<f32, f32>(&cudnn, (2, Some(algo)), tensors)?)
        })
    })
}

const SINGLE: Case = Case {
    x: &[1, 1, 1, 1],
    filter: &[1, 1, 1, 1],
    window: [&[0, 0], &[1, 1], &[1, 1]],
    ..PLAIN
};

/// The output of a case with one element in its filter and its output.
fn product<T: CudnnDataType + Number>(case: &Case, x: f64, weight: f64) -> Result<f64> {
    let Setup(stream, cudnn) = Setup::new()?;
    let [x, w, y] = [x, weight, 0.0].map(|value| T::upload(&stream, &[value]));
    let mut tensors = [x?, w?, y?];
    case.launch::<T, T>(&cudnn, (2, None), &mut tensors)?;
    Ok(T::download(&tensors[2])?[0])
}

fn a_sum_is_scaled_before_it_is_rounded() -> Outcome {
    let quarter = Case {
        factors: (0.25, 0.0),
        ..SINGLE
    };
    assert_eq!(product::<f16>(&quarter, 512.0, 256.0)?, 32768.0);
    let fine = 1.0 + f64::EPSILON;
    assert_eq!(product::<f64>(&quarter, fine, 4.0)?, fine);
    Ok(())
}

fn misuse_names_its_cause() -> Outcome {
    let Setup(stream, cudnn) = Setup::new()?;
    let refuses = |case: Case, pass, lens: [usize; 3], words: &[&str]| -> Outcome {
        let [x, w, y] = lens.map(|len| stream.clone_htod(&vec![7f32; len]));
        let mut tensors = [x?, w?, y?];
        let launched = case.launch::<f32, f32>(&cudnn, pass, &mut tensors);
        assert_fails(launched, words);
        assert_eq!(launched, Err(CudnnError(CUDNN_STATUS_BAD_PARAM)));
        assert_eq!(
            stream.clone_dtoh(&tensors[pass.0])?,
            vec![7.0; lens[pass.0]]
        );
        Ok(())
    };
    let (forward, enough) = ((2, None), [240, 144, 300]);
    refuses(PLAIN, forward, [239, 144, 300], &["operand x", "needs 240"])?;
    refuses(PLAIN, forward, [240, 143, 300], &["operand w", "needs 144"])?;
    refuses(PLAIN, forward, [240, 144, 299], &["operand y", "needs 300"])?;
    refuses(
        PLAIN,
        (1, None),
        [240, 143, 300],
        &["operand dw", "needs 144"],
    )?;
    refuses(BROADCAST, (0, None), enough, &["operand dx", "overlaps"])?;
    let count = Some(CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
    refuses(
        PLAIN,
        (2, count),
        enough,
        &["ALGO_COUNT is not an algorithm"],
    )?;
    refuses(Case { groups: 0, ..PLAIN }, forward, enough, &["0 groups"])?;
    refuses(
        Case { groups: 2, ..PLAIN },
        forward,
        enough,
        &["needs 8 input channels"],
    )?;
    let backwards = Case {
        strides: Some(&[120, 30, -6, 1]),
        ..PLAIN
    };
    refuses(backwards, forward, enough, &["strides", "below 0"])?;

    let (ones, format, mode) = ([1; 2], CUDNN_TENSOR_NCHW, CUDNN_CROSS_CORRELATION);
    assert_fails(
        cudnn.create_4d_tensor::<f32>(format, [1, 0, 1, 1]),
        &["lengths", "below 1"],
    );
    assert_fails(
        cudnn.create_conv2d::<f32>(ones, [1, 0], ones, mode),
        &["strides", "below 1"],
    );
    let bytes = &cudnn.create_4d_tensor::<u8>(format, [1; 4])?;
    let picked = ConvForward {
        conv: &cudnn.create_conv2d::<u8>([0; 2], ones, ones, mode)?,
        x: bytes,
        w: &cudnn.create_4d_filter(format, [1; 4])?,
        y: bytes,
    }
    .pick_algorithm();
    assert_fails(picked, &["no convolution takes u8"]);
    assert_eq!(picked, Err(CudnnError(CUDNN_STATUS_NOT_SUPPORTED)));
    let x = &cudnn.create_4d_tensor::<f32>(format, [1; 4])?;
    let conv = &cudnn.create_conv2d::<f32>(ones, ones, ones, mode)?;
    let w = &cudnn.create_4d_filter(format, [1; 4])?;
    let padded = ConvForward { conv, x, w, y: x };
    assert_fails(
        padded.pick_algorithm(),
        &["gives [1, 1, 3, 3], not [1, 1, 1, 1]"],
    );
    let w = &cudnn.create_3d_filter(format, [1; 3])?;
    assert_fails(ConvForward { w, ..padded }.pick_algorithm(), &["[4, 3, 4]"]);
    Ok(())
}

/// Candle keeps its handles in a thread-local.
fn a_handle_ends_with_its_thread() -> Outcome {
    thread_local!(static SETUP: Setup = Setup::new().unwrap());
    let convolve = || SETUP.with(|setup| setup.check::<f32, f32>(&PLAIN, 2).unwrap());
    assert!(std::thread::spawn(convolve).join().is_ok());
    Ok(())
}

fn plans_are_kept() -> Outcome {
    let setup = Setup::new()?;
    let both = || {
        [PLAIN, SINGLE]
            .iter()
            .try_for_each(|case| setup.check::<f32, f32>(case, 2))
    };
    both().and_then(|()| both())?;
    assert_eq!(rocm_cpu::calls("miopenCreateConvolutionDescriptor"), 2);
    assert_eq!(rocm_cpu::calls("miopenConvolutionForwardImmediate"), 4);
    Ok(())
}

fn a_problem_that_miopen_refuses_is_computed() -> Outcome {
    let (setup, describe) = (Setup::new()?, "miopenInitConvolutionNdDescriptor");
    rocm_cpu::fail_call(
        describe,
        0,
        miopen::sys::miopenStatus_t::miopenStatusNotImplemented.0,
    );
    setup.check::<f32, f32>(&PLAIN, 2)?;
    setup.check::<f32, f32>(&PLAIN, 2)?;
    assert_eq!(rocm_cpu::calls(describe), 1);
    assert_eq!(rocm_cpu::calls("miopenConvolutionForwardImmediate"), 0);
    Ok(())
}

/// MIOpen takes fewer than 2²⁴ channels in a batch, and these three images have 3 × 2²³.
fn a_batch_too_large_for_miopen_is_split() -> Outcome {
    const CHANNELS: usize = 1 << 23;
    let case = Case {
        x: &[3, CHANNELS as i32, 1, 1],
        filter: &[1, CHANNELS as i32, 1, 1],
        ..SINGLE
    };
    let Setup(stream, cudnn) = Setup::new()?;
    let [x, w, y] = [3 * CHANNELS, CHANNELS, 3].map(|len| stream.alloc_zeros::<f32>(len));
    let (mut x, mut w) = (x?, w?);
    stream.memcpy_htod(&[2.0], &mut w.slice_mut(..1))?;
    for (image, value) in [1.0, 2.0, 3.0].into_iter().enumerate() {
        stream.memcpy_htod(
            &[value],
            &mut x.slice_mut(image * CHANNELS..=image * CHANNELS),
        )?;
    }
    let mut tensors = [x, w, y?];
    case.launch::<f32, f32>(&cudnn, (2, None), &mut tensors)?;
    assert_eq!(stream.clone_dtoh(&tensors[2])?, [2.0, 4.0, 6.0]);
    assert_eq!(rocm_cpu::calls("miopenConvolutionForwardImmediate"), 3);
    Ok(())
}
