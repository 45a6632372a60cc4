//! Every epilogue of ROCm 7.0.

use hip::{bf16, f16};
use hipblaslt::Activation::{Gelu, Relu, Swish};
use hipblaslt::Sums;
use testkit::{Outcome, Test};

use crate::case::Extra::{self, Apply, AuxOutput, Bias, GeluGradient, Gradient, Plus};
use crate::case::{Case, check_layers, columns, context, rows};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        bias_relu_and_gelu,
        in_f32,
        swish,
        f32_bias_on_halves,
        single_rows_and_columns,
        aux_output,
        gradient_of_gelu,
        gradient_of_gelu_and_bias,
        gradient_sums_of_inputs,
        recorded,
        recorded_swish,
    ]
}

fn in_f16(lists: &[&[Extra]]) -> Outcome {
    check_layers::<f16, f16, f16, f16>(&context()?.1, lists)
}

fn bias_relu_and_gelu() -> Outcome {
    let (_, context) = context()?;
    let all = [Plus(0.5), Bias, Apply(Gelu)];
    check_layers::<bf16, bf16, bf16, bf16>(&context, &[&all])?;
    let lists: [&[Extra]; 5] = [
        &[Bias],
        &[Apply(Relu)],
        &[Apply(Gelu)],
        &[Bias, Apply(Relu)],
        &all,
    ];
    check_layers::<f16, f16, f16, f16>(&context, &lists)
}

fn in_f32() -> Outcome {
    check_layers::<f32, f32, f32, f32>(&context()?.1, &[&[Plus(0.5), Bias, Apply(Gelu)]])
}

fn swish() -> Outcome {
    in_f16(&[&[Apply(Swish)], &[Bias, Apply(Swish)]])
}

fn f32_bias_on_halves() -> Outcome {
    check_layers::<f16, f16, f16, f32>(&context()?.1, &[&[Bias]])
}

/// Such a result lies in both orders, and the bias must still run along the right axis.
fn single_rows_and_columns() -> Outcome {
    let (_, context) = context()?;
    for shape in [(1, 8, 8), (8, 1, 8)] {
        for case in Case::layers(&[Bias]) {
            Case { shape, ..case }.check::<f16, f16, f32, f32>(&context)?;
        }
    }
    Ok(())
}

fn aux_output() -> Outcome {
    in_f16(&[&[AuxOutput, Apply(Gelu)], &[Bias, AuxOutput, Apply(Gelu)]])
}

fn gradient_of_gelu() -> Outcome {
    in_f16(&[&[GeluGradient]])
}

fn gradient_of_gelu_and_bias() -> Outcome {
    let (_, context) = context()?;
    for (mut case, sums) in Case::layers(&[GeluGradient])
        .into_iter()
        .zip([Sums::ColumnsOfD, Sums::RowsOfD])
    {
        case.extras.push(Gradient(sums));
        case.check::<f16, f16, f16, f16>(&context)?;
    }
    Ok(())
}

/// The layouts are those of a weight gradient, where neither input is contiguous along `k`.
fn gradient_sums_of_inputs() -> Outcome {
    let (_, context) = context()?;
    for sums in [Sums::RowsOfA, Sums::ColumnsOfB] {
        for mut case in Case::layers(&[Gradient(sums)]) {
            (case.layouts[0], case.layouts[1], case.alpha) = (columns(), rows(), 1.0);
            case.check::<f16, f16, f16, f16>(&context)?;
        }
    }
    Ok(())
}

fn replay(name: &str, extras: &[Extra]) -> Outcome {
    let [case, _] = Case::layers(extras);
    let found = Case {
        shape: (16, 16, 16),
        ..case
    }
    .check::<f16, f16, f32, f32>(&context()?.1)?;
    testkit::recorded!(name, &found.row(1).to_vec(), 2e-3)
}

fn recorded() -> Outcome {
    replay("bias_gelu", &[Plus(0.5), Bias, Apply(Gelu)])
}

fn recorded_swish() -> Outcome {
    replay("bias_swish", &[Bias, Apply(Swish)])
}
