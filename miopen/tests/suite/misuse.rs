//! Bad arguments get an error that names the cause, and nothing is written.

use hip::ErrorKind::{Capture, InvalidArgument, OutOfBounds, Overflow, ShapeMismatch, WrongDevice};
use hip::{Device, Tensor};
use miopen::{
    Activation, Combination, Convolution, Dnn, DropoutMask, Layout, Pooling, PoolingIndices,
    PoolingMode, Reduction, Running, Search, Softmax, Statistics,
};
use testkit::{Outcome, assert_error};

use crate::support::dnn;

const SHAPE: [usize; 4] = [2, 2, 4, 4];
const SMALL: [usize; 4] = [2, 2, 2, 2];

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        geometry,
        shapes,
        parameters,
        sizes,
        saved_state_keeps_to_its_problem,
        capture,
        cpu_only(another_device),
        cpu_only(failures_leak_nothing),
    ]
}

fn ones<const N: usize>(dnn: &Dnn, shape: [usize; N]) -> Tensor<f32, N> {
    Tensor::from_slice(dnn.stream(), shape, &vec![1.0; shape.iter().product()]).unwrap()
}

fn is_untouched<const N: usize>(dnn: &Dnn, tensor: &Tensor<f32, N>) -> bool {
    dnn.stream()
        .download(tensor)
        .unwrap()
        .iter()
        .all(|&x| x == 1.0)
}

fn geometry() -> Outcome {
    let (plain, huge) = (Convolution::new(SHAPE, [4, 2, 3, 3]), usize::MAX);
    for (convolution, kind, word) in [
        (
            Convolution::new(SHAPE, [4, 3, 3, 3]),
            ShapeMismatch,
            "3 input channels",
        ),
        (
            Convolution::new([0, 2, 4, 4], SMALL),
            InvalidArgument,
            "empty",
        ),
        (
            Convolution::new([1 << 27, 2, 4, 4], SMALL),
            Overflow,
            "elements",
        ),
        (plain.groups(0), InvalidArgument, "0 equal groups"),
        (plain.groups(3), InvalidArgument, "3 equal groups"),
        (plain.groups(2), ShapeMismatch, "4 input channels"),
        (plain.stride([1, 0]), InvalidArgument, "zero"),
        (plain.dilation([0, 1]), InvalidArgument, "zero"),
        (plain.dilation([2, 1]), ShapeMismatch, "window of 5"),
        (plain.dilation([huge, 1]), Overflow, "32-bit"),
        (plain.padding([1 << 30, 0]), Overflow, "padded"),
        (plain.padding([1 << 20, 1 << 20]), Overflow, "elements"),
        (plain.transposed([0, 0]), ShapeMismatch, "4 input channels"),
        (
            Convolution::new(SHAPE, SMALL).transposed([1, 0]),
            InvalidArgument,
            "output padding 1",
        ),
        (
            Convolution::new(SHAPE, SMALL)
                .transposed([0, 0])
                .padding([3, 0]),
            InvalidArgument,
            "crops",
        ),
    ] {
        assert_error(convolution.output_shape(), kind, &[word]);
    }
    let max = |window| Pooling::new(PoolingMode::Max, window);
    for (pooling, kind, word) in [
        (max([0, 1]), InvalidArgument, "zero"),
        (max([5, 1]), ShapeMismatch, "window of 5"),
        (max([3, 3]).padding([2, 0]), InvalidArgument, "half"),
        (max([1, 1]).stride([huge, 1]), Overflow, "stride"),
    ] {
        assert_error(pooling.output_shape(SHAPE), kind, &[word]);
    }
    let mismatch = plain.groups(2).forward::<f32>(&dnn()?);
    assert_error(
        mismatch,
        ShapeMismatch,
        &["convolution of [2, 2, 4, 4] with [4, 2, 3, 3]"],
    );
    Ok(())
}

fn shapes() -> Outcome {
    let dnn = dnn()?;
    let (x, small, two, three) = (
        ones(&dnn, SHAPE),
        ones(&dnn, SMALL),
        ones(&dnn, [2]),
        ones(&dnn, [3]),
    );
    let (mut y, mut short, mut long) = (ones(&dnn, SHAPE), ones(&dnn, SMALL), ones(&dnn, [3]));
    let (mut variance, mut saved) = (ones(&dnn, [2]), Statistics::default());
    let halving = Convolution::new(SHAPE, SMALL).stride([2, 2]);
    let (plan, relu, add) = (halving.forward(&dnn)?, Activation::Relu, Combination::Add);
    let fused = halving.fused(&dnn, relu)?;
    let running = Some(Running::new(0.1, &mut long, &mut variance));
    let training = dnn.batch_norm_training(&x, (&two, &two), running, 1e-5, &mut y, &mut saved);
    for (result, name) in [
        (training, "mean"),
        (plan.run(&small, &small, &mut short), "x"),
        (plan.run(&x, &x, &mut short), "filter"),
        (plan.run(&x, &small, &mut y), "y"),
        (fused.run(&x, &small, &three, &mut short), "bias"),
        (fused.run(&x, &small, &two, &mut y), "y"),
        (dnn.activate(relu, &x, &mut short), "y"),
        (dnn.activate_backward(relu, &x, &x, &small, &mut y), "dy"),
        (dnn.softmax(Softmax::Logarithms, 1, &x, &mut short), "y"),
        (
            dnn.softmax_backward(Softmax::Logarithms, 1, &x, &x, &mut short),
            "dx",
        ),
        (
            dnn.pool(Pooling::new(PoolingMode::Max, [2, 2]), &x, &mut y),
            "y",
        ),
        (
            dnn.dropout(0.5, 0, &x, &mut short, &mut DropoutMask::default()),
            "y",
        ),
        (dnn.reduce(Reduction::Sum, &x, &mut short), "y"),
        (
            dnn.reduce_backward(Reduction::Sum, &x, &small, &mut y),
            "dy",
        ),
        (
            dnn.combine(add, (1.0, &x), (1.0, &small), (0.0, &mut y)),
            "b",
        ),
        (
            dnn.combine_backward(add, (1.0, &x), (1.0, &x), &x, &mut y, &mut short),
            "db",
        ),
        (dnn.add_bias(&three, &mut y), "bias"),
        (dnn.bias_gradient(&x, &mut long), "dbias"),
        (
            dnn.batch_norm(&x, (&two, &two), (&two, &three), 1e-5, &mut y),
            "variance",
        ),
        (
            dnn.layer_norm(1, &x, (&two, &two), 1e-5, &mut y, &mut saved),
            "scale",
        ),
        (
            dnn.group_norm(1, &x, (&two, &three), 1e-5, &mut y, &mut saved),
            "bias",
        ),
    ] {
        assert_error(result, ShapeMismatch, &[&format!("{name} has shape")]);
    }
    assert!(is_untouched(&dnn, &y) && is_untouched(&dnn, &short) && is_untouched(&dnn, &variance));
    Ok(())
}

fn parameters() -> Outcome {
    let dnn = dnn()?;
    let (x, two, lone) = (ones(&dnn, SHAPE), ones(&dnn, [2]), ones(&dnn, [1, 2, 1, 1]));
    let (mut y, mut out, mut saved) = (
        ones(&dnn, SHAPE),
        ones(&dnn, lone.shape()),
        Statistics::default(),
    );
    let (mut mean, mut variance, both) = (ones(&dnn, [2]), ones(&dnn, [2]), (&two, &two));
    let running = Some(Running::new(1.5, &mut mean, &mut variance));
    let mask = &mut DropoutMask::default();
    for (result, word) in [
        (
            dnn.activate(Activation::Clamp(1.0, 0.0), &x, &mut y),
            "reversed",
        ),
        (dnn.activate(Activation::Elu(f32::NAN), &x, &mut y), "NaN"),
        (dnn.dropout(1.0, 0, &x, &mut y, mask), "rate 1"),
        (dnn.dropout(f32::NAN, 0, &x, &mut y, mask), "rate NaN"),
        (dnn.batch_norm(&x, both, both, 0.0, &mut y), "epsilon 0"),
        (
            dnn.batch_norm_training(&x, both, running, 1e-5, &mut y, &mut saved),
            "momentum 1.5",
        ),
        (
            dnn.batch_norm_training(&lone, both, None, 1e-5, &mut out, &mut saved),
            "one element",
        ),
        (
            dnn.layer_norm(5, &x, both, 1e-5, &mut y, &mut saved),
            "5 of 4 axes",
        ),
        (
            dnn.group_norm(0, &x, both, 1e-5, &mut y, &mut saved),
            "0 equal groups",
        ),
        (
            dnn.group_norm(3, &x, both, 1e-5, &mut y, &mut saved),
            "3 equal groups",
        ),
    ] {
        assert_error(result, InvalidArgument, &[word]);
    }
    let no_axis = dnn.softmax(Softmax::Logarithms, 4, &x, &mut y);
    assert_error(no_axis, OutOfBounds, &["axis 4"]);
    assert!(is_untouched(&dnn, &y) && is_untouched(&dnn, &mean));
    Ok(())
}

fn sizes() -> Outcome {
    let dnn = dnn()?;
    let (empty, mut nothing) = (ones(&dnn, [0]), ones(&dnn, [0]));
    assert_error(
        dnn.activate(Activation::Relu, &empty, &mut nothing),
        InvalidArgument,
        &["empty"],
    );
    let (one, mut sum) = (ones(&dnn, [1]), ones(&dnn, [1]));
    let huge = dnn.reduce(Reduction::Sum, one.broadcast([1 << 31])?, &mut sum);
    assert_error(huge, Overflow, &["reduce of [2147483648]", "in parts"]);

    let large = Convolution::new([2, 256, 1024, 1024], [128, 256, 3, 3]);
    assert_error(large.filter_gradient::<f32>(&dnn), Overflow, &["bytes"]);
    assert_error(
        large.fused::<f32>(&dnn, Activation::Relu),
        Overflow,
        &["bytes"],
    );
    let patches = Convolution::new([1 << 16, 3, 2, 2], [257, 3, 2, 2]);
    assert_error(patches.forward::<f32>(&dnn), Overflow, &["channels"]);
    let depthwise = Convolution::new([256, 1024, 64, 2], [1024, 1, 1, 1]).groups(1024);
    let depthwise = depthwise.layout(Layout::ChannelsLast);
    assert_error(depthwise.forward::<f32>(&dnn), Overflow, &["rows"]);
    Ok(())
}

fn saved_state_keeps_to_its_problem() -> Outcome {
    let dnn = dnn()?;
    let (x, two, small) = (ones(&dnn, SHAPE), ones(&dnn, [2]), ones(&dnn, SMALL));
    let (mut y, mut short) = (ones(&dnn, SHAPE), ones(&dnn, SMALL));
    let (mut dscale, mut dbias) = (ones(&dnn, [2]), ones(&dnn, [2]));

    let mut indices = PoolingIndices::default();
    assert_error(
        dnn.pool_backward(&indices, &small, &mut y),
        InvalidArgument,
        &["pool_training"],
    );
    let halving = Pooling::new(PoolingMode::Max, [2, 2]);
    dnn.pool_training(halving, &x, &mut short, &mut indices)?;
    assert_error(
        dnn.pool_backward(&indices, &x, &mut y),
        ShapeMismatch,
        &["dy"],
    );
    assert_error(
        dnn.pool_backward(&indices, &small, &mut short),
        ShapeMismatch,
        &["dx"],
    );
    // A refused pass leaves it as it was, and a larger one makes it grow.
    assert_error(
        dnn.pool_training(halving, &x, &mut y, &mut indices),
        ShapeMismatch,
        &[],
    );
    dnn.pool_backward(&indices, &small, &mut y)?;
    assert_eq!(
        dnn.stream().download(&y)?[..6],
        [1.0, 0.0, 1.0, 0.0, 0.0, 0.0]
    );
    dnn.pool_training(
        Pooling::new(PoolingMode::Max, [1, 1]),
        &x,
        &mut y,
        &mut indices,
    )?;
    dnn.pool_backward(&indices, &x, &mut y)?;
    assert!(is_untouched(&dnn, &y));

    let mut mask = DropoutMask::default();
    assert_error(
        dnn.dropout_backward(&mask, &x, &mut y),
        InvalidArgument,
        &["dropout first"],
    );
    dnn.dropout(0.5, 0, &small, &mut short, &mut mask)?;
    assert_error(
        dnn.dropout_backward(&mask, &x, &mut y),
        ShapeMismatch,
        &["[2, 2, 2, 2]"],
    );

    let mut saved = Statistics::default();
    assert!(saved.mean().is_none());
    dnn.group_norm(1, &small, (&two, &two), 1e-5, &mut short, &mut saved)?;
    let other = dnn.batch_norm_backward(
        &saved,
        &small,
        &two,
        &small,
        &mut short,
        (&mut dscale, &mut dbias),
    );
    assert_error(other, InvalidArgument, &["batch_norm_training"]);
    let larger = dnn.group_norm_backward(&saved, &x, &two, &x, &mut y, (&mut dscale, &mut dbias));
    assert_error(larger, ShapeMismatch, &["x has shape"]);
    Ok(())
}

fn capture() -> Outcome {
    let dnn = dnn()?;
    let (stream, convolution) = (dnn.stream(), Convolution::new(SHAPE, SMALL).stride([2, 2]));
    let (x, w, mut y) = (ones(&dnn, SHAPE), ones(&dnn, SMALL), ones(&dnn, SMALL));
    let plan = convolution.forward(&dnn)?;
    let graph = stream.capture(|| {
        assert_error(Dnn::new(stream), Capture, &["creating the MIOpen handle"]);
        assert_error(convolution.forward::<f32>(&dnn), Capture, &["planning"]);
        assert_error(
            convolution.fused::<f32>(&dnn, Activation::Relu),
            Capture,
            &["planning"],
        );
        assert_error(plan.run(&x, &w, &mut y), Capture, &["convolution"]);
        assert_error(
            dnn.activate(Activation::Relu, &w, &mut y),
            Capture,
            &["activate"],
        );
        stream.fill(&mut y, 3.0)
    })?;
    graph.replay(stream)?;
    assert_eq!(stream.download(&y)?, [3.0; 16]);
    plan.run(&x, &w, &mut y)?;
    assert_eq!(stream.download(&y)?, [8.0; 16]);
    Ok(())
}

fn another_device() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942(), rocm_cpu::Pose::gfx942()]);
    let [here, there] = [0, 1].map(|it| Dnn::new(&Device::new(it)?.new_stream()?));
    let (here, there) = (here?, there?);
    let (x, two, mut mean, mut variance) = (
        ones(&here, SHAPE),
        ones(&here, [2]),
        ones(&here, [2]),
        ones(&here, [2]),
    );
    let mut saved = Statistics::default();
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        let mut y = layout.zeros(there.stream(), SHAPE)?;
        let running = Some(Running::new(0.5, &mut mean, &mut variance));
        let result = here.batch_norm_training(&x, (&two, &two), running, 1e-5, &mut y, &mut saved);
        assert_error(result, WrongDevice, &["batch_norm_training"]);
    }
    assert!(is_untouched(&here, &variance));

    // Saved state serves only its device, and moves with the next forward pass.
    let (mut indices, mut y, mut far) = (
        PoolingIndices::default(),
        ones(&here, SHAPE),
        ones(&there, SHAPE),
    );
    let (pooling, input) = (Pooling::new(PoolingMode::Max, [1, 1]), ones(&there, SHAPE));
    here.pool_training(pooling, &x, &mut y, &mut indices)?;
    assert_error(
        there.pool_backward(&indices, &input, &mut far),
        WrongDevice,
        &[],
    );
    there.pool_training(pooling, &input, &mut far, &mut indices)?;
    there.pool_backward(&indices, &input, &mut far)?;
    assert!(is_untouched(&there, &far));
    Ok(())
}

fn failures_leak_nothing() -> Outcome {
    let stream = Device::best()?.new_stream()?;
    let job = || {
        let dnn = Dnn::new(&stream)?;
        let (x, two, mut y) = (ones(&dnn, SHAPE), ones(&dnn, [2]), ones(&dnn, SMALL));
        let (w, halving) = (
            ones(&dnn, SMALL),
            Convolution::new(SHAPE, SMALL).stride([2, 2]),
        );
        halving
            .search(Search::Find)
            .forward(&dnn)?
            .run(&x, &w, &mut y)?;
        halving
            .fused(&dnn, Activation::Relu)?
            .run(&x, &w, &two, &mut y)?;
        let mut indices = PoolingIndices::default();
        let pooling = Pooling::new(PoolingMode::Max, [2, 2]);
        let pooled = dnn.pool_training(pooling, &x, &mut y, &mut indices);
        assert_eq!(
            pooled.is_ok(),
            dnn.pool_backward(&indices, &y, &mut ones(&dnn, SHAPE))
                .is_ok()
        );
        pooled
    };
    for call in [
        "miopenCreateWithStream",
        "miopenSetConvolutionGroupCount",
        "miopenSetNdTensorDescriptorWithLayout",
        "miopenSetProblemTensorDescriptor",
        "miopenFindSolutions",
        "miopenGetSolutionSolverId",
        "miopenConvolutionForwardImmediate",
        "hipModuleLaunchKernel",
    ] {
        rocm_cpu::fail_call(call, 0, 5);
        assert_error(job(), hip::ErrorKind::Vendor, &[call]);
    }
    job()?;
    stream.synchronize()?;
    let leaks = format!("{:?}", rocm_cpu::leaks());
    assert!(!leaks.contains("miopen"), "{leaks}");
    Ok(())
}
