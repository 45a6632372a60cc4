//! Convolutions against the reference.

use hip::{ErrorKind, Tensor};
use miopen::{Algorithm, Convolution, Dnn, Layout, Search};
use proptest::prelude::*;
use rocm_reference::nn;
use testkit::{Outcome, assert_error, property};

use crate::support::{Guarded, LAYOUTS, Number, activations, dnn, each_type, replay};

pub(crate) fn tests() -> Vec<testkit::Test> {
    let mut tests = each_type![plain, shaped, solid, transposed, fused, any_shape];
    tests.extend(testkit::tests![
        find,
        another_layout_is_copied,
        small_outputs_of_four_channels,
        cpu_only(a_solver_that_fails_is_passed_over),
        fused_transpose,
        a_missing_kernel_is_passed_over,
        cpu_only(so_it_is_on_gfx1201),
    ]);
    tests
}

/// A convolution of `N` axes, `S` of them in space.
#[derive(Clone, Copy, Debug)]
struct Case<const N: usize, const S: usize> {
    input: [usize; N],
    filter: [usize; N],
    stride: [usize; S],
    padding: [usize; S],
    dilation: [usize; S],
    groups: usize,
    transposed: Option<[usize; S]>,
}

const PLAIN: Case<4, 2> = Case::new([2, 4, 6, 6], [4, 4, 3, 3], [1, 1], [1, 1]);

impl<const N: usize, const S: usize> Case<N, S> {
    const fn new(
        input: [usize; N],
        filter: [usize; N],
        stride: [usize; S],
        padding: [usize; S],
    ) -> Self {
        Self {
            input,
            filter,
            stride,
            padding,
            dilation: [1; S],
            groups: 1,
            transposed: None,
        }
    }

    fn ours(&self, layout: Layout) -> Convolution<N> {
        let plain = Convolution::new(self.input, self.filter)
            .layout(layout)
            .groups(self.groups);
        let plain = plain
            .stride(self.stride)
            .padding(self.padding)
            .dilation(self.dilation);
        self.transposed
            .map_or(plain, |extra| plain.transposed(extra))
    }

    fn reference(&self) -> nn::Convolution {
        let plain = nn::Convolution::new(S)
            .groups(self.groups)
            .dilation(&self.dilation);
        plain.stride(&self.stride).padding(&self.padding)
    }

    /// Checks all three passes on operands in `layout`, and gives some of their values.
    fn check<T: Number>(
        &self,
        dnn: &Dnn,
        ours: Convolution<N>,
        layout: Layout,
    ) -> Result<[Vec<f64>; 3], testkit::Failure> {
        let output = ours.output_shape()?;
        let random = |shape, seed| Guarded::<T, N>::random(dnn, layout, shape, seed);
        let blank = |shape| Guarded::<T, N>::blank(dnn, layout, shape);
        let (x, w, dy) = (
            random(self.input, 1)?,
            random(self.filter, 2)?,
            random(output, 3)?,
        );
        let (mut y, mut dx, mut dw) = (blank(output)?, blank(self.input)?, blank(self.filter)?);
        ours.forward(dnn)?.run(&x, &w, &mut y)?;
        ours.input_gradient(dnn)?.run(&dy, &w, &mut dx)?;
        ours.filter_gradient(dnn)?.run(&dy, &x, &mut dw)?;

        let (theirs, x, w, dy) = (self.reference(), x.read(), w.read(), dy.read());
        if self.transposed.is_some() {
            y.check(&theirs.input_gradient(&x, &w, &output[..]))?;
            dx.check(&theirs.forward(&dy, &w))?;
            dw.check(&theirs.filter_gradient(&x, &dy, w.shape()))?;
        } else {
            y.check(&theirs.forward(&x, &w))?;
            dx.check(&theirs.input_gradient(&dy, &w, x.shape()))?;
            dw.check(&theirs.filter_gradient(&dy, &x, w.shape()))?;
        }
        Ok([y.excerpt(), dx.excerpt(), dw.excerpt()])
    }

    fn in_both_layouts<T: Number>(&self, dnn: &Dnn, name: &str) -> Outcome {
        LAYOUTS.into_iter().try_for_each(|layout| {
            replay::<T>(name, &self.check::<T>(dnn, self.ours(layout), layout)?)
        })
    }
}

fn plain<T: Number>() -> Outcome {
    PLAIN.in_both_layouts::<T>(&dnn()?, "convolution")
}

fn shaped<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let mut grouped = Case::new([2, 4, 7, 5], [6, 2, 3, 2], [2, 1], [1, 2]);
    (grouped.groups, grouped.dilation) = (2, [1, 2]);
    grouped.in_both_layouts::<T>(&dnn, "convolution_grouped")?;
    let mut depthwise = Case::new([1, 3, 4, 4], [3, 1, 2, 2], [1, 1], [0, 0]);
    depthwise.groups = 3;
    depthwise.in_both_layouts::<T>(&dnn, "convolution_depthwise")?;
    // Its stride leaves inputs out, and its filter is in both layouts at once.
    Case::new([2, 3, 5, 6], [2, 3, 1, 1], [3, 2], [0, 0])
        .in_both_layouts::<T>(&dnn, "convolution_sparse")
}

fn solid<T: Number>() -> Outcome {
    let case = Case::new([1, 2, 3, 4, 5], [3, 2, 2, 3, 2], [1, 2, 1], [1, 1, 0]);
    case.in_both_layouts::<T>(&dnn()?, "convolution_3d")
}

fn transposed<T: Number>() -> Outcome {
    let mut case = Case::new([2, 4, 3, 2], [4, 3, 3, 2], [2, 3], [1, 0]);
    (case.groups, case.transposed) = (2, Some([1, 2]));
    assert_eq!(
        case.ours(Layout::ChannelsFirst).output_shape()?,
        [2, 6, 6, 7]
    );
    case.in_both_layouts::<T>(&dnn()?, "convolution_transposed")
}

fn fused<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let pointwise = Case::new([2, 4, 4, 4], [4, 4, 1, 1], [1, 1], [0, 0]);
    let each = activations().into_iter().take(2).enumerate();
    for (index, (activation, expected)) in each {
        for (case, layout) in [
            (PLAIN, LAYOUTS[0]),
            (PLAIN, LAYOUTS[1]),
            (pointwise, LAYOUTS[0]),
        ] {
            let plan = case.ours(layout).fused::<T>(&dnn, activation)?;
            let x = Guarded::random(&dnn, layout, case.input, 4)?;
            let w = Guarded::random(&dnn, layout, case.filter, 5)?;
            let bias = Guarded::random(&dnn, layout, [4], 6)?;
            let mut y = Guarded::blank(&dnn, layout, case.input)?;
            plan.run(&x, &w, &bias, &mut y)?;
            y.check(
                &case
                    .reference()
                    .fused(&x.read(), &w.read(), &bias.vector(), expected),
            )?;
            if index == 1 && case.filter == PLAIN.filter {
                replay::<T>("convolution_fused", &[y.excerpt()])?;
            }
        }
    }
    Ok(())
}

fn any_shape<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let axis = (1..4usize, 1..4usize, 0..3usize, 1..3usize, 0..4usize);
    let channels = (1..3usize, 1..4usize, 1..4usize, 1..4usize);
    let cases = (channels, [axis.clone(), axis], any::<bool>(), 0..2usize);
    property(
        64,
        cases,
        |((images, groups, from, to), axes, is_transposed, layout)| {
            let [h, w] =
                axes.map(|(window, _, _, dilation, slack)| dilation * (window - 1) + 1 + slack);
            let mut case = Case {
                input: [images, groups * from, h, w],
                filter: [groups * to, from, axes[0].0, axes[1].0],
                stride: axes.map(|axis| axis.1),
                padding: axes.map(|axis| axis.2),
                dilation: axes.map(|axis| axis.3),
                groups,
                transposed: None,
            };
            let layout = LAYOUTS[layout];
            if is_transposed {
                let original = case.input;
                case.input = case.ours(layout).output_shape()?;
                let extra = |(_, stride, padding, _, slack)| (slack + 2 * padding) % stride;
                case.transposed = Some(axes.map(extra));
                assert_eq!(case.ours(layout).output_shape()?, original);
            }
            case.check::<T>(&dnn, case.ours(layout), layout).map(drop)
        },
    )
}

fn find() -> Outcome {
    let (dnn, layout) = (dnn()?, Layout::ChannelsFirst);
    let case = Case::new([1, 2, 5, 5], [3, 2, 2, 2], [1, 1], [0, 0]);
    let ours = case.ours(layout).search(Search::Find).deterministic(true);
    if let Err(missing) = rocblas::check_kernels(&dnn.stream().device())
        && missing.kind() == ErrorKind::MissingKernels
    {
        assert_error(ours.forward::<f32>(&dnn), missing.kind(), &["Immediate"]);
        return Ok(());
    }
    case.check::<f32>(&dnn, ours, layout).map(drop)
}

fn another_layout_is_copied() -> Outcome {
    let dnn = dnn()?;
    for [planned, given] in [LAYOUTS, [LAYOUTS[1], LAYOUTS[0]]] {
        PLAIN.check::<f32>(&dnn, PLAIN.ours(planned), given)?;
    }
    Ok(())
}

/// MIOpen's im2col overruns its shared memory for the first, and skips channels for the second.
fn small_outputs_of_four_channels() -> Outcome {
    let (dnn, layout) = (dnn()?, Layout::ChannelsFirst);
    let wide = Case::new([1, 4, 8, 14], [2, 4, 1, 7], [1, 1], [0, 0]);
    let mut dilated = Case::new([1, 4, 8, 8], [2, 4, 3, 3], [1, 1], [25, 25]);
    dilated.dilation = [25, 25];
    for case in [wide, dilated] {
        let ours = case.ours(layout);
        for plan in [ours.forward::<f32>(&dnn)?, ours.filter_gradient(&dnn)?] {
            assert_ne!(plan.algorithm(), Algorithm::Gemm);
        }
        case.check::<f32>(&dnn, ours, layout)?;
    }
    Ok(())
}

fn a_solver_that_fails_is_passed_over() -> Outcome {
    let (dnn, convolution) = (dnn()?, PLAIN.ours(Layout::ChannelsFirst));
    let first = convolution.forward::<f32>(&dnn)?;
    assert_eq!(
        (first.algorithm(), first.workspace_bytes()),
        (Algorithm::Gemm, 1152)
    );
    let found = convolution.search(Search::Find).forward::<f32>(&dnn)?;
    assert_eq!(found.algorithm(), Algorithm::Direct);

    let fail = |later| rocm_cpu::fail_call("miopenConvolutionForwardCompileSolution", later, 7);
    fail(0);
    assert_eq!(
        convolution.forward::<f32>(&dnn)?.solution_id(),
        found.solution_id()
    );
    (0..4).for_each(fail);
    let words = ["[2, 4, 6, 6]", "CompileSolution", "another layout"];
    assert_error(
        convolution.forward::<f32>(&dnn),
        ErrorKind::MissingKernels,
        &words,
    );
    Ok(())
}

/// For some passes of these on gfx1201, Debian's MIOpen lists only a kernel that it lacks.
fn a_missing_kernel_is_passed_over() -> Outcome {
    let (dnn, layout) = (dnn()?, Layout::ChannelsFirst);
    for (side, search) in [
        (3, Search::Immediate),
        (1, Search::Immediate),
        (3, Search::Find),
    ] {
        let case = Case::new([34, 2, side, side], [2, 2, side, side], [1, 1], [0, 0]);
        case.check::<f32>(&dnn, case.ours(layout).search(search), layout)?;
    }
    Ok(())
}

fn so_it_is_on_gfx1201() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx1201()]);
    a_missing_kernel_is_passed_over()
}

fn fused_transpose() -> Outcome {
    let (dnn, relu) = (dnn()?, miopen::Activation::Relu);
    let doubling = Convolution::new([1, 1, 1, 2], [1, 1, 1, 2])
        .stride([1, 2])
        .transposed([0, 0]);
    let (plan, stream) = (doubling.fused(&dnn, relu)?, dnn.stream());
    let x = Tensor::from_slice(stream, [1, 1, 1, 2], &[1.0f32, -2.0])?;
    let mut y = LAYOUTS[0].zeros(stream, [1, 1, 1, 4])?;
    plan.run(&x, &x, &stream.upload(&[0.5])?, &mut y)?;
    assert_eq!(stream.download(&y)?, [1.5, 0.0, 0.0, 4.5]);
    Ok(())
}
