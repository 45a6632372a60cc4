//! The tour's `amdsmi` stop: the GPU's readings, checked against what HIP says of it.

use rocm::amdsmi::{Gpu, Memory, Sensor};
use rocm::hip::Stream;

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let gpu = Gpu::of_device(&stream.device())?;
    let arch = &stream.device().properties().arch;
    if let Some(other) = gpu.identity()?.arch.filter(|other| other != arch) {
        return Err(format!("AMD SMI calls {gpu} a {other}, and HIP calls it a {arch}").into());
    }
    let vram = gpu
        .memory_total(Memory::Vram)?
        .filter(|bytes| bytes.0 > 0)
        .ok_or("it does not report its memory")?;

    let mut readings = vec![format!("has {vram}")];
    readings.extend(gpu.power()?.socket.map(|power| format!("draws {power}")));
    readings.extend(
        gpu.temperature(Sensor::Hotspot)?
            .map(|heat| format!("is at {heat}")),
    );
    Ok(format!("{gpu} {}", readings.join(", ")))
}
