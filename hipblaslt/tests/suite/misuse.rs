//! Operands that do not fit each other, the plan or the library.

use hip::ErrorKind::{Capture, InvalidArgument, ShapeMismatch, Unsupported, WrongDevice};
use hip::{Batch, Matrix, bf16, f16};
use hipblaslt::{Activation, BlasLt, Matmul, Sums};
use lowp::F8E4M3;
use testkit::{Outcome, Test, assert_error};

use crate::case::context;
use crate::plans::{assert_filled, filled};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        shapes,
        vector_lengths,
        layouts,
        combinations,
        operands_must_be_the_plans,
        set_up_during_capture,
        cpu_only(operands_on_another_device),
    ]
}

fn shapes() -> Outcome {
    let (stream, context) = context()?;
    let zeros = |rows, columns| Matrix::<f32>::zeros(&stream, rows, columns);
    let (a, b, mut d, mut small) = (zeros(4, 6)?, zeros(6, 5)?, zeros(4, 5)?, zeros(4, 4)?);
    assert_error(
        context.run(Matmul::new(&a, b.slice(..5, ..)?, &mut d)),
        ShapeMismatch,
        &["4x6", "5x5"],
    );
    assert_error(
        context.run(Matmul::new(&a, &b, &mut small)),
        ShapeMismatch,
        &["4x4"],
    );
    assert_error(
        context.run(Matmul::new(&a, &b, &mut d).plus(1.0, &small)),
        ShapeMismatch,
        &["c is 4x4"],
    );
    let aux = Matmul::new(&a, &b, &mut d)
        .activation(Activation::Gelu)
        .aux_output(&mut small);
    assert_error(context.run(aux), ShapeMismatch, &["aux is 4x4"]);
    let (two, mut three) = (
        Batch::<f32>::zeros(&stream, 2, 4, 4)?,
        Batch::<f32>::zeros(&stream, 3, 4, 4)?,
    );
    assert_error(
        context.run(Matmul::new(&two, &two, &mut three)),
        ShapeMismatch,
        &["2x4x4", "3x4x4"],
    );
    let no_k = Matmul::new(a.slice(.., ..0)?, b.slice(..0, ..)?, &mut d);
    assert_error(
        context.run(no_k.accumulate(1.0)),
        Unsupported,
        &["sums of nothing"],
    );
    Ok(())
}

fn vector_lengths() -> Outcome {
    let (stream, context) = context()?;
    let (a, b) = (
        Matrix::<F8E4M3>::zeros(&stream, 4, 6)?,
        Matrix::<F8E4M3>::zeros(&stream, 6, 5)?,
    );
    let mut d = Matrix::<F8E4M3>::zeros(&stream, 4, 5)?;
    let (one, mut four, mut none) = (
        stream.zeros::<f32>(1)?,
        stream.zeros::<f32>(4)?,
        stream.zeros(0)?,
    );
    let refused = |result, words| assert_error(result, ShapeMismatch, &[words]);
    refused(
        context.run(Matmul::new(&a, &b, &mut d).bias(&four)),
        "has 4 elements, not 5",
    );
    refused(
        context.run(Matmul::new(&a, &b, &mut d).row_bias(&one)),
        "has 1 elements, not 4",
    );
    let sums = Matmul::new(&a, &b, &mut d).bias_gradient(Sums::ColumnsOfB, &mut four);
    refused(context.run(sums), "has 4 elements, not 5");
    refused(
        context.run(Matmul::new(&a, &b, &mut d).scales(&one, &none)),
        "scale of b has 0",
    );
    refused(
        context.run(Matmul::new(&a, &b, &mut d).outer_scales(&one, &four)),
        "scale of a has 1",
    );
    refused(
        context.run(Matmul::new(&a, &b, &mut d).outer_scales(&four, &four)),
        "scale of b has 4",
    );
    refused(
        context.run(Matmul::new(&a, &b, &mut d).c_scale(&none)),
        "scale of c has 0",
    );
    refused(
        context.run(Matmul::new(&a, &b, &mut d).output_scale(&none)),
        "output scale has 0",
    );
    refused(
        context.run(Matmul::new(&a, &b, &mut d).amax(&mut none)),
        "amax has 0",
    );
    Ok(())
}

fn layouts() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let bias = stream.zeros::<f16>(16)?;
    assert_error(
        context.run(Matmul::new(a.view().flip(0)?, &a, &mut d)),
        InvalidArgument,
        &["a is", "to_dense"],
    );
    assert_error(
        context.run(Matmul::new(&a, &a, &mut d).plus(1.0, a.t())),
        Unsupported,
        &["c is not"],
    );
    assert_error(
        context.run(Matmul::new(&a, &a, &mut d).row_bias(&bias)),
        Unsupported,
        &["column-major"],
    );
    assert_error(
        context.run(Matmul::new(&a, &a, d.t_mut()).bias(&bias)),
        Unsupported,
        &["row-major"],
    );

    let (all, mut batch) = (
        a.broadcast([2, 16, 16])?,
        Batch::<f16>::zeros(&stream, 2, 16, 16)?,
    );
    let shared_aux = Matmul::new(all, all, &mut batch).gelu_gradient(all);
    assert_error(context.run(shared_aux), Unsupported, &["aux overlap"]);

    let mut sums = stream.zeros::<f16>(16)?;
    let gradient = Matmul::new(all, all, &mut batch).bias_gradient(Sums::RowsOfA, &mut sums);
    assert_error(context.run(gradient), Unsupported, &["batch"]);
    Ok(())
}

fn combinations() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d, mut aux) = (
        filled(&stream, 1.0)?,
        filled(&stream, 0.0)?,
        filled(&stream, 0.0)?,
    );
    let (bias, mut sums, one) = (
        stream.zeros::<f16>(16)?,
        stream.zeros::<f16>(16)?,
        stream.zeros(1)?,
    );
    let refused = |result, words| assert_error(result, Unsupported, &[words]);
    let relu_aux = Matmul::new(&a, &a, &mut d)
        .activation(Activation::Relu)
        .aux_output(&mut aux);
    refused(context.run(relu_aux), "no such epilogue");
    let both = Matmul::new(&a, &a, &mut d)
        .bias(&bias)
        .bias_gradient(Sums::RowsOfA, &mut sums);
    refused(context.run(both), "no such epilogue");
    refused(
        context.run(Matmul::new(&a, &a, &mut d).scales(&one, &one)),
        "for FP8 inputs",
    );
    refused(
        context.run(Matmul::new(&a, &a, &mut d).output_scale(&one)),
        "for an FP8 result",
    );
    refused(
        context.run(Matmul::new(&a, &a, &mut d).allow_tf32()),
        "f32 alone",
    );
    let (integers, other) = (
        Matrix::<i8>::zeros(&stream, 16, 16)?,
        Matrix::<bf16>::zeros(&stream, 16, 16)?,
    );
    refused(
        context.run(Matmul::new(&integers, &integers, &mut d)),
        "gives i32 or i8",
    );
    refused(
        context.run(Matmul::new(&a, &other, &mut d)),
        "inputs of one type",
    );
    assert_filled(&stream, &d, 0.0)
}

fn operands_must_be_the_plans() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let (bias, wide) = (stream.zeros::<f16>(16)?, stream.zeros::<f32>(16)?);
    let plan = context.plan(&Matmul::new(&a, a.t(), &mut d).bias(&bias))?;
    let refused = |result| assert_error(result, ShapeMismatch, &["the plan is for"]);
    refused(plan.run(Matmul::new(&a, a.t(), &mut d)));
    refused(plan.run(Matmul::new(&a, &a, &mut d).bias(&bias)));
    refused(plan.run(Matmul::new(&a, a.t().narrow(1, ..8)?, &mut d).bias(&bias)));
    refused(plan.run(Matmul::new(&a, a.t(), d.slice_mut(..8, ..)?).bias(&bias)));
    refused(plan.run(Matmul::new(&a, a.t(), &mut d).bias(bias.slice(..8)?)));
    refused(plan.run(Matmul::new(&a, a.t(), &mut d).bias(&wide)));
    refused(
        plan.run(
            Matmul::new(&a, a.t(), &mut d)
                .bias(&bias)
                .plus(1.0, a.slice(..8, ..)?),
        ),
    );
    assert_filled(&stream, &d, 0.0)
}

fn set_up_during_capture() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let mut plan = context.plan(&Matmul::new(&a, a.t(), &mut d))?;
    let graph = stream.capture(|| {
        assert_error(BlasLt::new(&stream), Capture, &["hipBLASLt handle"]);
        assert_error(
            context.plan(&Matmul::new(&a, &a, &mut d)),
            Capture,
            &["planning"],
        );
        assert_error(plan.search(2), Capture, &["searching"]);
        assert_error(plan.select(0), Capture, &["selecting"]);
        assert_error(
            plan.autotune(Matmul::new(&a, a.t(), &mut d), 2),
            Capture,
            &["autotuning"],
        );
        plan.run(Matmul::new(&a, a.t(), &mut d))
    })?;
    graph.replay(&stream)?;
    assert_filled(&stream, &d, 16.0)
}

fn operands_on_another_device() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let bias = hip::Device::new(1)?.new_stream()?.zeros::<f16>(16)?;
    assert_error(
        context.run(Matmul::new(&a, &a, &mut d).bias(&bias)),
        WrongDevice,
        &["matmul of"],
    );
    Ok(())
}
