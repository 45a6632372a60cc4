//! Reusing, tuning and capturing a plan.

use hip::{ErrorKind, Matrix, Platform, Stream, bf16, f16};
use hipblaslt::{BlasLt, Float, Matmul, MxPlan, Plan};
use testkit::{Outcome, Test, assert_error};

use crate::case::context;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        each_run_takes_its_own_pointers,
        each_type_of_bias_has_its_own_search,
        cpu_only(a_weight_gradient_is_copied_on_gfx12).env("ROCM_RS_CPU_DEVICES", "gfx1201"),
        every_algorithm_is_right,
        autotuning,
        workspace_limit,
        graph_replay,
        other_streams_and_threads,
        runs_do_not_allocate,
        version,
    ]
}

const SIDE: usize = 16;

pub(crate) fn filled(stream: &Stream, value: f32) -> hip::Result<Matrix<f16>> {
    Matrix::from_slice(stream, [SIDE; 2], &[f16::from_f32(value); SIDE * SIDE])
}

#[track_caller]
pub(crate) fn assert_filled(stream: &Stream, matrix: &Matrix<f16>, value: f32) -> Outcome {
    assert_eq!(
        stream.download(matrix)?,
        [f16::from_f32(value); SIDE * SIDE]
    );
    Ok(())
}

fn each_run_takes_its_own_pointers() -> Outcome {
    let (stream, context) = context()?;
    let (mut plan, mut results) = (None, Vec::new());
    for value in [1.0, 2.0] {
        let (a, bias) = (
            filled(&stream, value)?,
            stream.full(SIDE, f16::from_f32(value))?,
        );
        let mut d = filled(&stream, 0.0)?;
        let matmul = Matmul::new(&a, a.t(), &mut d).alpha(value).bias(&bias);
        if plan.is_none() {
            plan = Some(context.plan(&matmul)?);
        }
        plan.as_ref().ok_or("no plan")?.run(matmul)?;
        results.push(d);
    }
    drop((plan, context));
    assert_filled(&stream, &results[0], 17.0)?;
    assert_filled(&stream, &results[1], 130.0)
}

/// hipBLASLt would offer the later products the first one's kernel, which may ignore their bias.
fn each_type_of_bias_has_its_own_search() -> Outcome {
    fn check<T: Float>(context: &BlasLt, one: T, may_lack_a_kernel: bool) -> Outcome {
        let stream = context.stream();
        let (a, mut d) = (filled(stream, 1.0)?, filled(stream, 0.0)?);
        let bias = stream.full(SIDE, one)?;
        let matmul = Matmul::new(&a, a.t(), &mut d).bias(&bias);
        match context.plan(&matmul) {
            Err(error) if may_lack_a_kernel && error.kind() == ErrorKind::Unsupported => {
                return Ok(());
            }
            plan => plan?.run(matmul)?,
        }
        assert_filled(stream, &d, 17.0)
    }

    let (_, context) = context()?;
    let is_nvidia = hip::platform::current()?.platform() == Platform::Nvidia;
    check(&context, f16::ONE, false)?;
    check(&context, bf16::ONE, true)?;
    check(&context, 1f32, is_nvidia)
}

fn a_weight_gradient_is_copied_on_gfx12() -> Outcome {
    let (stream, context) = context()?;
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f16::from_f32);
    let x = Matrix::from_slice(&stream, [3, 2], &values)?;
    let mut d = Matrix::<f32>::zeros(&stream, 2, 2)?;
    context.run(Matmul::new(x.t(), &x, &mut d))?;
    assert_eq!(stream.download(&d)?, [35.0, 44.0, 44.0, 56.0]);
    assert_eq!(rocm_cpu::calls("hipModuleLaunchKernel"), 1);
    Ok(())
}

fn every_algorithm_is_right() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let mut plan = context.plan(&Matmul::new(&a, a.t(), &mut d))?;
    let found = plan.search(3)?.to_vec();
    assert!((1..=3).contains(&found.len()));
    for (index, algorithm) in found.iter().enumerate() {
        plan.select(index)?;
        assert_eq!(plan.algorithms()[0].as_raw().data, algorithm.as_raw().data);
        plan.run(Matmul::new(&a, a.t(), &mut d).accumulate(1.0))?;
        assert_filled(&stream, &d, 16.0 * (index + 1) as f32)?;
    }
    assert_error(plan.select(3), ErrorKind::OutOfBounds, &["no algorithm 3"]);
    Ok(())
}

fn autotuning() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 5.0)?);
    let mut plan = context.plan(&Matmul::new(&a, a.t(), &mut d))?;
    let in_place = plan.autotune(Matmul::new(&a, a.t(), &mut d).accumulate(1.0), 2);
    assert_error(in_place, ErrorKind::InvalidArgument, &["many times"]);
    assert_filled(&stream, &d, 5.0)?;

    plan.autotune(Matmul::new(&a, a.t(), &mut d), 2)?;
    let times: Vec<_> = plan.algorithms().iter().map(|it| it.time()).collect();
    assert!(times[0].is_some() && times.is_sorted(), "{times:?}");
    assert_filled(&stream, &d, 16.0)
}

fn workspace_limit() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let mut plan = context
        .with_workspace_limit(0)
        .plan(&Matmul::new(&a, a.t(), &mut d))?;
    assert!(plan.search(2)?.iter().all(|it| it.workspace_bytes() == 0));
    plan.run(Matmul::new(&a, a.t(), &mut d))?;
    assert_filled(&stream, &d, 16.0)
}

/// The plan has not run before, and the graph outlives it, its handle and the bias.
fn graph_replay() -> Outcome {
    let (stream, context) = context()?;
    let (mut a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let bias = stream.full(SIDE, f16::ONE)?;
    let matmul = Matmul::new(a.t(), &a, &mut d).accumulate(1.0).bias(&bias);
    let plan = context.plan(&matmul)?;
    let graph = stream.capture(|| plan.run(matmul))?;
    drop((plan, context, bias));
    assert_filled(&stream, &d, 0.0)?;

    graph.replay(&stream)?;
    assert_filled(&stream, &d, 17.0)?;
    stream.fill(&mut a, f16::from_f32(2.0))?;
    graph.replay(&stream.device().new_stream()?)?;
    assert_filled(&stream, &d, 17.0 + 65.0)
}

fn other_streams_and_threads() -> Outcome {
    fn shareable<T: Send + Sync>() {}
    shareable::<(BlasLt, Plan<f32, f32, f32>, MxPlan<f32, f32, f32>)>();

    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 0.0)?, filled(&stream, 0.0)?);
    let bias = stream.full(SIDE, f16::ZERO)?;
    let plan = context.plan(&Matmul::new(&a, a.t(), &mut d).bias(&bias))?;
    // The address of each thread's bias passes through the plan's one descriptor.
    let work = |value: f32| {
        let other = stream.device().new_stream()?;
        let (mut a, mut d) = (filled(&stream, 0.0)?, filled(&stream, 0.0)?);
        let bias = other.full(SIDE, f16::from_f32(value))?;
        other.fill(&mut a, f16::ONE)?;
        for _ in 0..4 {
            plan.run(Matmul::new(&a, a.t(), &mut d).accumulate(1.0).bias(&bias))?;
        }
        other.fill(&mut a, f16::ZERO)?;
        other.download(&d)
    };
    std::thread::scope(|scope| {
        for (bias, thread) in [1.0, 2.0].map(|bias| (bias, scope.spawn(move || work(bias)))) {
            let expected = f16::from_f32(4.0 * (16.0 + bias));
            assert_eq!(thread.join().unwrap()?, [expected; SIDE * SIDE]);
        }
        Ok(())
    })
}

fn runs_do_not_allocate() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let bias = stream.full(SIDE, f16::ONE)?;
    let plan = context.plan(&Matmul::new(&a, a.t(), &mut d).bias(&bias))?;
    let mut run = || plan.run(Matmul::new(&a, a.t(), &mut d).bias(&bias));
    run()?;
    let before = testkit::CountingAllocator::allocations();
    run()?;
    assert_eq!(testkit::CountingAllocator::allocations(), before);
    Ok(())
}

fn version() -> Outcome {
    assert_eq!(context()?.1.version()?.0, 1);
    Ok(())
}
