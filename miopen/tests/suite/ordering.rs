//! Streams, threads, drops and allocations.

use hip::{Device, Tensor, bf16};
use miopen::{
    Activation, Convolution, Dnn, DropoutMask, FusedPlan, Layout, Plan, Pooling, PoolingIndices,
    PoolingMode, Search, Statistics,
};
use testkit::{CountingAllocator, Outcome};

use crate::support::dnn;

const SHAPE: [usize; 4] = [1, 1, 2, 2];

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        other_streams_and_drops,
        threads_share_one_context,
        isolated(forgotten),
        cpu_only(miopen_gets_the_cached_memory),
        cpu_only(a_steady_state_allocates_nothing),
    ]
}

fn doubling(dnn: &Dnn) -> hip::Result<(Plan<f32, 4>, Tensor<f32, 4>)> {
    let two = Tensor::from_slice(dnn.stream(), [1; 4], &[2.0])?;
    Ok((Convolution::new(SHAPE, [1; 4]).forward(dnn)?, two))
}

fn other_streams_and_drops() -> Outcome {
    let (first, second, other) = (dnn()?, dnn()?, Device::best()?.new_stream()?);
    let (plan, two) = doubling(&first)?;
    let zeros = |shape| Layout::ChannelsFirst.zeros::<f32, 4>(&other, shape);
    let (mut x, mut y, mut top, mut dx) =
        (zeros(SHAPE)?, zeros(SHAPE)?, zeros([1; 4])?, zeros(SHAPE)?);
    other.copy(
        &Tensor::from_slice(&other, SHAPE, &[1.0, 4.0, 3.0, 2.0])?,
        &mut x,
    )?;
    plan.run(&x, &two, &mut y)?;
    other.fill(&mut x, 0.0)?;
    let mut indices = PoolingIndices::default();
    first.pool_training(
        Pooling::new(PoolingMode::Max, [2, 2]),
        &y,
        &mut top,
        &mut indices,
    )?;
    drop((plan, two, first, y));
    second.pool_backward(&indices, &top, &mut dx)?;
    drop((indices, top, second));
    assert_eq!(other.download(&dx)?, [0.0, 8.0, 0.0, 0.0]);
    Ok(())
}

fn threads_share_one_context() -> Outcome {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Dnn, Plan<f32, 4>, FusedPlan<f32, 4>)>();
    is_shared::<(PoolingIndices<4>, DropoutMask<4>, Statistics<f32, 4>)>();

    let dnn = dnn()?;
    let ((plan, two), stream) = (doubling(&dnn)?, dnn.stream());
    let work = |start: f32| {
        let dnn = dnn.clone();
        let mut x = Tensor::from_slice(stream, SHAPE, &[start, -1.0, 0.0, 1.0])?;
        let mut y = Layout::ChannelsFirst.zeros(stream, SHAPE)?;
        for _ in 0..4 {
            plan.run(&x, &two, &mut y)?;
            dnn.activate(Activation::Abs, y.view().flip(3)?, &mut x)?;
        }
        stream.download(&x)
    };
    std::thread::scope(|scope| {
        for (start, thread) in [2.0, 3.0].map(|start| (start, scope.spawn(move || work(start)))) {
            assert_eq!(thread.join().unwrap()?, [16.0 * start, 16.0, 0.0, 16.0]);
        }
        Ok(())
    })
}

fn forgotten() -> Outcome {
    let dnn = dnn()?;
    let ((plan, two), stream) = (doubling(&dnn)?, dnn.stream().clone());
    let x = Tensor::from_slice(&stream, SHAPE, &[1.0, 2.0, 3.0, 4.0])?;
    let mut y = Layout::ChannelsFirst.zeros(&stream, SHAPE)?;
    plan.run(&x, &two, &mut y)?;
    std::mem::forget((plan, dnn));
    assert_eq!(stream.download(&y)?, [2.0, 4.0, 6.0, 8.0]);
    Ok(())
}

fn miopen_gets_the_cached_memory() -> Outcome {
    let dnn = dnn()?;
    let ((plan, two), stream) = (doubling(&dnn)?, dnn.stream());
    let x = Tensor::from_slice(stream, SHAPE, &[1.0; 4])?;
    let mut y = Layout::ChannelsFirst.zeros(stream, SHAPE)?;
    let empties_the_cache = |action: &mut dyn FnMut() -> hip::Result<()>| {
        drop(stream.zeros::<u8>(1 << 20)?);
        action()?;
        stream.device().memory_info().map(|it| it.cached == 0)
    };
    let layer = Convolution::new(SHAPE, [1; 4]);
    let plan_by = |search| layer.search(search).forward::<f32>(&dnn).map(drop);
    assert!(empties_the_cache(&mut || plan_by(Search::Find))?);
    let no_memory = miopen::sys::miopenStatus_t::miopenStatusAllocFailed.0;
    rocm_cpu::fail_call("miopenConvolutionForwardCompileSolution", 0, no_memory);
    assert!(empties_the_cache(&mut || plan_by(Search::Immediate))?);
    rocm_cpu::fail_call("miopenConvolutionForwardImmediate", 0, no_memory);
    assert!(empties_the_cache(&mut || plan.run(&x, &two, &mut y))?);
    assert_eq!(stream.download(&y)?, [2.0; 4]);
    Ok(())
}

fn a_steady_state_allocates_nothing() -> Outcome {
    let dnn = dnn()?;
    let zeros = |shape| Layout::ChannelsFirst.zeros::<bf16, 4>(dnn.stream(), shape);
    let (x, w, mut y) = (zeros(SHAPE)?, zeros([1; 4])?, zeros(SHAPE)?);
    let (bias, scale) = (dnn.stream().zeros(1)?, dnn.stream().zeros(1)?);
    let plan = Convolution::new(SHAPE, [1; 4]).fused(&dnn, Activation::Relu)?;
    let (mut indices, mut mask, mut saved) = Default::default();
    let mut step = || {
        plan.run(&x, &w, &bias, &mut y)?;
        dnn.pool_training(
            Pooling::new(PoolingMode::Max, [1, 1]),
            &x,
            &mut y,
            &mut indices,
        )?;
        dnn.dropout(0.5, 1, &x, &mut y, &mut mask)?;
        dnn.batch_norm_training(&x, (&scale, &scale), None, 1e-5, &mut y, &mut saved)
    };
    step()?;
    step()?;
    let counts = || {
        (
            CountingAllocator::allocations(),
            rocm_cpu::calls("hipMalloc"),
        )
    };
    let before = counts();
    step()?;
    assert_eq!(counts(), before);

    assert!(dnn.scratch_bytes() > 0);
    dnn.trim();
    assert_eq!(dnn.scratch_bytes(), 0);
    Ok(step()?)
}
