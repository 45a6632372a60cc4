//! Saying what would work when a product has no kernel.

use hip::quantize::Fp8Flavor;
use hip::{Device, Error, ErrorKind, Result};

use crate::problem::{Problem, Scales};

/// Refuses an FP8 flavour that the GPU would read as the other one.
pub(crate) fn check_flavour(device: Device, problem: &Problem) -> Result<()> {
    let arch = &device.properties().arch;
    let mut types = [problem.a, problem.b, problem.d]
        .map(|it| it.element)
        .into_iter();
    let (wrong, hint) = match device.properties().fp8() {
        Some(Fp8Flavor::Fnuz) => (
            types.find(|it| it.is_ocp_fp8()),
            "it has FNUZ FP8: convert the codes and their scales together, with no loss, by \
             hip::quantize::scaled_to_fnuz on the device or lowp::scaled_to_fnuz on the host",
        ),
        Some(Fp8Flavor::Ocp) => (
            types.find(|it| it.is_fnuz()),
            "it has OCP FP8: convert the codes and their scales together, with no loss, by \
             hip::quantize::scaled_to_ocp on the device or lowp::scaled_to_ocp on the host",
        ),
        // hipBLASLt judges for a GPU that we do not know.
        _ => return Ok(()),
    };
    wrong.map_or(Ok(()), |wrong| {
        let message = format_args!("{arch} does not multiply {wrong}");
        Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint))
    })
}

/// The error for a valid problem that hipBLASLt offers no algorithm for.
pub(crate) fn no_kernel(device: Device, problem: &Problem) -> Error {
    let (a, b) = (problem.a.element, problem.b.element);
    let is_fp8 = [a, b].iter().any(|it| it.is_ocp_fp8() || it.is_fnuz());
    let hint = if problem.scales == Scales::Blocks {
        "native MX needs a build of hipBLASLt with rocRoller; MxPath::Dequantized does not"
    } else if is_fp8 && device.properties().fp8().is_none() {
        "this GPU is not known to multiply FP8: dequantise to f16 or bf16"
    } else if problem.scales == Scales::Outer {
        "outer scales are most widely built for a row-major E4M3 a, a column-major E4M3 b and a \
         bf16 d; or use one scale for each"
    } else if problem.amax_len.is_some() {
        "amax needs an FP8 result, and a GPU with kernels for it, such as gfx942"
    } else if is_fp8 {
        "FP8 is most widely built for two FP8 inputs, a row-major and b column-major, sizes that \
         are multiples of 16, and a bf16 or f16 d with a bias of that type"
    } else if a.is_integer() {
        "i8 is most widely built for a row-major a, a column-major b, sizes that are multiples \
         of 4, an i32 d and no activation"
    } else {
        "every GPU multiplies f32, f16 or bf16 inputs of one type into that type or f32, with a \
         bias of the type of d, ReLU and GELU; other epilogues depend on the GPU and the layouts"
    };
    let message = format_args!(
        "hipBLASLt has no kernel for it on {}",
        device.properties().arch
    );
    Error::new(ErrorKind::Unsupported, message).with_hint(hint)
}
