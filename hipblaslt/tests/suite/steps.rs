//! What can happen between the calls that make up a product.

use hip::quantize::MxMatrix;
use hip::{Device, Matrix};
use hipblaslt::{BlasLt, MxPath};
use lowp::F8E4M3;
use testkit::Outcome;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![isolated(replay_amid_an_mx_product).cpu_only()]
}

fn replay_amid_an_mx_product() -> Outcome {
    let stream = Device::best()?.new_stream()?;
    let quantize = |value: f32| {
        MxMatrix::<F8E4M3>::quantize(&stream, &Matrix::from_slice(&stream, [1, 1], &[value])?)
    };
    let (x, other_x) = (quantize(2.0)?, quantize(8.0)?);
    let zero = || Matrix::<f32>::zeros(&stream, 1, 1);
    let (mut y, mut other_y) = (zero()?, zero()?);
    let plan = BlasLt::new(&stream)?.plan_mx_by(MxPath::Dequantized, &x, &x, &y)?;
    plan.run(&x, &x, &mut y)?;
    let graph = stream.capture(|| plan.run(&other_x, &other_x, &mut other_y))?;
    // Each submission starts by asking for the device, so the graph runs between any two steps.
    let replayer = std::sync::Mutex::new((graph, stream.clone()));
    rocm_cpu::on_call("hipGetDevice", move || {
        drop(replayer.try_lock().map(|it| it.0.replay(&it.1).unwrap()));
    });
    plan.run(&x, &x, &mut y)?;
    rocm_cpu::on_call("hipGetDevice", || ());
    assert_eq!(stream.download(&y)?, [4.0]);
    Ok(())
}
