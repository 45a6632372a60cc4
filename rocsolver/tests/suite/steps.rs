//! What can happen between the calls that make up a routine.

use hip::sys::hipError_t;
use hip::{Batch, ErrorKind, Order};
use testkit::{Outcome, assert_error};

use crate::support::solver;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(replay_amid_a_solve).cpu_only(),
        isolated(a_kernel_that_is_not_launched).cpu_only(),
        isolated(a_batch_longer_than_a_grid).cpu_only(),
        isolated(kernels_that_race_are_avoided).cpu_only(),
    ]
}

fn replay_amid_a_solve() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let lu = solver.lu(&stream.upload(&[2.0f32])?)?;
    let (b, other_b) = (stream.upload(&[6.0])?, stream.upload(&[80.0])?);
    let (mut x, mut other_x) = (stream.zeros(1)?, stream.zeros(1)?);
    lu.solve(&b, &mut x)?;
    let graph = stream.capture(|| lu.solve(&other_b, &mut other_x))?;
    // Each submission starts by asking for the device, so the graph runs between any two steps.
    let replay = std::sync::Mutex::new((graph, stream.clone()));
    rocm_cpu::on_call("hipGetDevice", move || {
        drop(replay.try_lock().map(|it| it.0.replay(&it.1).unwrap()));
    });
    lu.solve(&b, &mut x)?;
    rocm_cpu::on_call("hipGetDevice", || ());
    assert_eq!(stream.download(&x)?, [3.0]);
    Ok(())
}

fn a_kernel_that_is_not_launched() -> Outcome {
    let solver = solver()?;
    let a = solver.stream().upload(&[2.0f32])?;
    for (status, kind, words) in [
        (
            hipError_t::hipErrorInvalidDeviceFunction,
            ErrorKind::MissingKernels,
            "no kernels",
        ),
        (
            hipError_t::hipErrorInvalidConfiguration,
            ErrorKind::InvalidArgument,
            "could not launch",
        ),
    ] {
        rocm_cpu::on_call("rocsolver_sgetrf", move || {
            rocm_cpu::fail_call("hipSetDevice", 0, status.0);
            // SAFETY: it only fails, which leaves the error that a launch would.
            let _ = unsafe { hip::sys::hipSetDevice.get().unwrap()(0) };
        });
        assert_error(solver.lu(&a), kind, &[words]);
    }
    Ok(())
}

fn a_batch_longer_than_a_grid() -> Outcome {
    const COUNT: usize = 65_540;
    let solver = solver()?;
    let stream = solver.stream();
    // The last ones differ from the first.
    let values: Vec<_> = (0..COUNT).map(|at| 4f64.powi(at as i32 % 11)).collect();
    let a = Batch::from_slice(stream, [COUNT, 1, 1], &values)?;
    let mut x = Batch::<f64>::zeros_with_order(stream, [COUNT, 1, 1], Order::RowMajor)?;
    solver.lu(&a)?.solve(&a, &mut x)?;
    assert!(stream.download(&x)? == vec![1.0; COUNT]);
    for routine in ["getrf", "getrs"] {
        // Each part is asked about its workspace, and then run.
        let calls = rocm_cpu::calls(&format!("rocsolver_d{routine}_strided_batched"));
        assert_eq!(calls, 4, "{routine}");
    }
    Ok(())
}

fn kernels_that_race_are_avoided() -> Outcome {
    let solver = solver()?;
    let n = 2 * solver.stream().device().properties().wave_size as usize + 1;
    let identity = |at: usize| f64::from(at / n % n == at % n);
    let values: Vec<_> = (0..2 * n * n).map(identity).collect();
    let a = Batch::from_slice(solver.stream(), [2, n, n], &values)?;
    solver.lu(&a)?;
    solver.cholesky(&a)?;
    // Each call follows a query of its workspace.
    assert_eq!(rocm_cpu::calls("rocsolver_dgetrf_strided_batched_64"), 2);
    assert_eq!(rocm_cpu::calls("rocsolver_dpotrf_strided_batched"), 2 * 3);
    Ok(())
}
