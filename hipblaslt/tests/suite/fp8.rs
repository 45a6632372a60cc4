//! FP8 products, in the flavour that the device has.

use hip::{ErrorKind, Matrix, bf16, f16};
use hipblaslt::Activation::{Gelu, Relu};
use hipblaslt::{BlasLt, Matmul};
use lowp::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
use testkit::{Outcome, Test, assert_error};

use crate::case::Extra::{Amax, Apply, Bias, CScale, OuterScales, OutputScale, Plus, Scales};
use crate::case::{Case, Real, check_layers, context};

type Check = fn(&BlasLt) -> Outcome;

/// Lists checks that are generic over E4M3 and E5M2, as `(name, for OCP, for FNUZ)`.
macro_rules! flavours {
    ($($name:ident),*) => {
        [$((stringify!($name), $name::<F8E4M3, F8E5M2> as Check, $name::<F8E4M3Fnuz, F8E5M2Fnuz> as Check)),*]
    };
}

pub(crate) fn is_fnuz(context: &BlasLt) -> bool {
    context.stream().device().properties().fp8() == Some(hip::quantize::Fp8Flavor::Fnuz)
}

pub(crate) fn tests() -> Vec<Test> {
    let checks = flavours![
        scaled,
        epilogues,
        outer_scales,
        result,
        result_plus_c,
        result_amax,
        times_f16,
        recorded
    ];
    let mut tests = testkit::tests![the_other_flavour_is_refused];
    for (name, ocp, fnuz) in checks {
        let body = move || {
            let (_, context) = context()?;
            if is_fnuz(&context) {
                fnuz(&context)
            } else {
                ocp(&context)
            }
        };
        tests.push(Test::new(format!("fp8::{name}"), body));
        let posed = Test::new(format!("fp8::as_gfx950::{name}"), body);
        tests.push(posed.cpu_only().env("ROCM_RS_CPU_DEVICES", "gfx950"));
    }
    tests
}

fn scaled<E4: Real, E5: Real>(context: &BlasLt) -> Outcome {
    check_layers::<E4, E4, f16, f16>(context, &[&[], &[Scales, Plus(0.5)]])?;
    check_layers::<E4, E5, bf16, bf16>(context, &[&[Scales]])?;
    check_layers::<E5, E4, f32, f32>(context, &[&[Scales]])
}

fn epilogues<E4: Real, E5: Real>(context: &BlasLt) -> Outcome {
    check_layers::<E4, E4, f16, f16>(context, &[&[Scales, Bias], &[Scales, Bias, Apply(Gelu)]])?;
    check_layers::<E5, E4, bf16, bf16>(context, &[&[Scales, Bias, Apply(Relu)]])
}

#[expect(clippy::extra_unused_type_parameters)]
fn outer_scales<E4: Real, E5>(context: &BlasLt) -> Outcome {
    check_layers::<E4, E4, bf16, bf16>(context, &[&[OuterScales], &[OuterScales, Bias]])
}

/// The second scale makes the result saturate.
fn result<E4: Real, E5: Real>(context: &BlasLt) -> Outcome {
    check_layers::<E4, E4, E4, f32>(
        context,
        &[&[Scales, OutputScale(3.0)], &[Scales, OutputScale(200.0)]],
    )?;
    check_layers::<E4, E5, E5, f32>(context, &[&[Scales, OutputScale(3.0)]])
}

#[expect(clippy::extra_unused_type_parameters)]
fn result_plus_c<E4: Real, E5>(context: &BlasLt) -> Outcome {
    check_layers::<E4, E4, E4, f32>(context, &[&[Scales, CScale, Plus(8.0), OutputScale(3.0)]])
}

#[expect(clippy::extra_unused_type_parameters)]
fn result_amax<E4: Real, E5>(context: &BlasLt) -> Outcome {
    check_layers::<E4, E4, E4, f32>(context, &[&[Scales, Amax, OutputScale(3.0)]])
}

#[expect(clippy::extra_unused_type_parameters)]
fn times_f16<E4: Real, E5>(context: &BlasLt) -> Outcome {
    check_layers::<f16, E4, f16, f16>(context, &[&[Scales]])
}

/// Both flavours hold the inputs exactly, so one recording serves both.
fn recorded<E4: Real, E5: Real>(context: &BlasLt) -> Outcome {
    let [case, _] = Case::layers(&[Scales]);
    let found = Case {
        shape: (16, 16, 32),
        ..case
    }
    .check::<E4, E5, f32, f32>(context)?;
    testkit::recorded!(
        "fp8_scaled",
        &Vec::from_iter(found.row(0).iter().copied()),
        1e-5
    )
}

fn refused<T: Real>(context: &BlasLt, conversion: &str) -> Outcome {
    let a = Matrix::<T>::zeros(context.stream(), 16, 16)?;
    let mut d = Matrix::<bf16>::zeros(context.stream(), 16, 16)?;
    assert_error(
        context.run(Matmul::new(&a, a.t(), &mut d)),
        ErrorKind::Unsupported,
        &[conversion],
    );
    Ok(())
}

fn the_other_flavour_is_refused() -> Outcome {
    let (_, context) = context()?;
    match is_fnuz(&context) {
        true => refused::<F8E4M3>(&context, "scaled_to_fnuz"),
        false => refused::<F8E4M3Fnuz>(&context, "scaled_to_ocp"),
    }
}
