//! The sizes and layouts of `cufft` that cudarc's own tests leave out.

use cudarc::cufft::sys::{cufftType, double2, float2};
use cudarc::cufft::{CudaFft, FftDirection};
use testkit::Outcome;

use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        short_transforms_are_errors,
        transforms_of_overlapping_frames,
        complex_transforms_keep_their_input,
    ]
}

fn short_transforms_are_errors() -> Outcome {
    let stream = stream()?;
    let plan = CudaFft::plan_1d(8, cufftType::CUFFT_R2C, 2, stream.clone())?;
    let (signal, mut spectrum) = (
        stream.alloc_zeros::<f32>(16)?,
        stream.alloc_zeros::<float2>(10)?,
    );
    assert_fails(
        plan.exec_r2c(&signal.slice(1..), &mut spectrum),
        &["input", "needs 16"],
    );
    assert_fails(
        plan.exec_r2c(&signal, &mut spectrum.slice_mut(1..)),
        &["output", "needs 10"],
    );
    assert_fails(
        plan.exec_c2r(&mut spectrum, &mut signal.try_clone()?),
        &["CUFFT_R2C"],
    );
    assert_fails(
        CudaFft::plan_1d(0, cufftType::CUFFT_C2C, 1, stream),
        &["INVALID_SIZE"],
    );
    Ok(())
}

/// Transforms of 4 points need no twiddles, so small integers stay exact.
fn transforms_of_overlapping_frames() -> Outcome {
    let stream = stream()?;
    let plan = CudaFft::plan_many(
        &[4],
        Some(&[4]),
        1,
        2,
        Some(&[3]),
        1,
        4,
        cufftType::CUFFT_D2Z,
        2,
        stream.clone(),
    )?;
    let mut spectra = stream.alloc_zeros::<double2>(7)?;
    plan.exec_d2z(
        &stream.clone_htod(&[1.0, 2.0, 3.0, 4.0, 0.0, 0.0])?,
        &mut spectra,
    )?;
    let found: Vec<_> = stream
        .clone_dtoh(&spectra)?
        .iter()
        .map(|z| [z.x, z.y].map(|x| x.round() as i32))
        .collect();
    assert_eq!(
        found,
        [[10, 0], [-2, 2], [-2, 0], [0, 0], [7, 0], [3, -4], [-1, 0]]
    );
    Ok(())
}

fn complex_transforms_keep_their_input() -> Outcome {
    let stream = stream()?;
    let plan = CudaFft::plan_2d(2, 4, cufftType::CUFFT_Z2Z, stream.clone())?;
    let mut impulse = [double2::default(); 8];
    impulse[5].x = 1.0;
    let (mut input, mut output) = (
        stream.clone_htod(&impulse)?,
        stream.alloc_zeros::<double2>(8)?,
    );
    for (direction, sign) in [(FftDirection::Forward, -1.0), (FftDirection::Inverse, 1.0)] {
        plan.exec_z2z(&mut input, &mut output, direction)?;
        let found: Vec<_> = stream
            .clone_dtoh(&output)?
            .iter()
            .map(|z| z.y * sign)
            .collect();
        assert_eq!(found, [0.0, 1.0, 0.0, -1.0, 0.0, -1.0, 0.0, 1.0]);
    }
    assert_eq!(stream.clone_dtoh(&input)?, impulse);
    Ok(())
}
