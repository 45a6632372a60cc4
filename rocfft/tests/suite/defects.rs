//! Transforms that rocFFT gets wrong if it is given them as they are, and the plan's copies.

use hip::{Complex32, ErrorKind, Matrix, TensorView};
use rocfft::{Planar, Transform};
use testkit::{Outcome, assert_error};

use crate::case::{Case, DENSE, Kind, Mode, Spread};
use crate::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        real_rows_an_odd_distance_apart,
        real_planes_with_gaps,
        interleaved_signals_of_prime_length,
        real_plan_after_a_complex_one,
        real_planes_of_awkward_sizes,
        a_scaled_inverse_of_a_large_prime_length,
        planar_detour,
        kept_inputs_wherever_they_lie,
        beyond_32_bits,
        isolated(replay_amid_a_run).cpu_only(),
    ]
}

fn padded(padding: usize) -> Spread {
    Spread { padding, ..DENSE }
}

fn real_rows_an_odd_distance_apart() -> Outcome {
    for (kind, spreads) in [
        (Kind::Rfft, [padded(1), DENSE]),
        (Kind::Irfft, [DENSE, padded(1)]),
    ] {
        for mode in [Mode::Preserving, Mode::Overwriting] {
            let case = Case::new([1, 3, 8], &[2], kind, mode);
            Case { spreads, ..case }.check::<f64>()?;
        }
    }
    Ok(())
}

fn real_planes_with_gaps() -> Outcome {
    for kind in [Kind::Rfft, Kind::Irfft] {
        let case = Case::new([3, 3, 38], &[0, 1, 2], kind, Mode::Overwriting);
        let spreads = [padded(2); 2];
        Case { spreads, ..case }.check::<f64>()?;
    }
    Ok(())
}

fn interleaved_signals_of_prime_length() -> Outcome {
    for mode in [Mode::Overwriting, Mode::InPlace] {
        Case::new([1, 2053, 2], &[1], Kind::Fft, mode).check::<f64>()?;
    }
    Ok(())
}

fn real_plan_after_a_complex_one() -> Outcome {
    let _alive = Transform::new([8, 8]).fft::<f64>(&stream()?)?;
    for kind in [Kind::Rfft, Kind::Irfft] {
        for mode in [Mode::Preserving, Mode::InPlace] {
            Case::new([2, 8, 16], &[1, 2], kind, mode).check::<f64>()?;
        }
    }
    Ok(())
}

/// The first kills ROCm 7.0 and 7.1, and the others are wrong on gfx950 in single precision.
fn real_planes_of_awkward_sizes() -> Outcome {
    for shape in [[2, 3, 2], [1, 108, 108], [1, 54, 216]] {
        for kind in [Kind::Rfft, Kind::Irfft] {
            Case::new(shape, &[1, 2], kind, Mode::Preserving).check_layout()?;
        }
    }
    Ok(())
}

fn a_scaled_inverse_of_a_large_prime_length() -> Outcome {
    Case::new([1, 1, 4099], &[2], Kind::Ifft, Mode::Preserving).check_layout()
}

fn planar_detour() -> Outcome {
    let stream = stream()?;
    let plan = Transform::new([2, 2]).axes([1]).input_strides([3, 1]);
    let plan = plan.forward::<f64, Planar<f64>>(&stream)?;
    let signal = Matrix::from_slice(&stream, [2, 2], &[1.0, 2.0, 3.0, 5.0])?;
    let (mut re, mut im) = (Matrix::zeros(&stream, 2, 2)?, Matrix::zeros(&stream, 2, 2)?);
    plan.run(&signal, [re.view_mut(), im.view_mut()])?;
    assert_eq!(stream.download(&re)?, [3.0, -1.0, 8.0, -2.0]);
    Ok(())
}

/// Only the first can do without a copy: the others are not aligned, or not laid out as planned.
fn kept_inputs_wherever_they_lie() -> Outcome {
    let (stream, values) = (stream()?, [1.0, 2.0, 4.0, 8.0]);
    let plan = Transform::new([2]).rfft::<f32>(&stream)?;
    let (x, mut y) = (stream.upload(&values)?, stream.zeros::<Complex32>(2)?);
    for (start, step) in [(0, 1), (1, 1), (0, 2)] {
        let input = TensorView::with_strides(x.slice(start..)?, [2], [step as isize])?;
        plan.run(input, &mut y)?;
        let (a, b) = (values[start], values[start + step]);
        assert_eq!(stream.download(&y)?, [(a + b).into(), (a - b).into()]);
    }
    assert_eq!(stream.download(&x)?, values);
    Ok(())
}

fn beyond_32_bits() -> Outcome {
    for shape in [[1 << 22, 1 << 10], [1 << 20, 1031]] {
        let plan = Transform::new(shape).axes([1]).fft::<f32>(&stream()?);
        assert_error(plan, ErrorKind::Overflow, &["in parts"]);
    }
    Ok(())
}

fn replay_amid_a_run() -> Outcome {
    let stream = stream()?;
    let plan = Transform::new([2]).rfft::<f32>(&stream)?;
    let (x, other_x) = (stream.upload(&[3.0, 1.0])?, stream.upload(&[9.0, 9.0])?);
    let (mut y, mut other_y) = (stream.zeros::<Complex32>(2)?, stream.zeros(2)?);
    plan.run(&x, &mut y)?;
    let graph = stream.capture(|| plan.run(&other_x, &mut other_y))?;
    // Each submission starts by asking for the device, so the graph runs between any two steps.
    let replayer = std::sync::Mutex::new((graph, stream.clone()));
    rocm_cpu::on_call("hipGetDevice", move || {
        drop(replayer.try_lock().map(|it| it.0.replay(&it.1).unwrap()));
    });
    plan.run(&x, &mut y)?;
    rocm_cpu::on_call("hipGetDevice", || ());
    assert_eq!(stream.download(&y)?, [4.0.into(), 2.0.into()]);
    Ok(())
}
