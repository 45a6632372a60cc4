//! To and from HIP's devices.

use amdsmi::{Bytes, Gpu, Memory};
use hip::Device;
use testkit::{Outcome, Test, tests};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        every_device_maps_there_and_back,
        cpu_only(the_orders_differ).env("ROCM_RS_CPU_DEVICES", "gfx942,gfx950,gfx1201"),
        cpu_only(allocations_are_seen),
    ]
}

fn every_device_maps_there_and_back() -> Outcome {
    for device in Device::all()? {
        let gpu = Gpu::of_device(&device)?;
        assert_eq!(gpu.device()?, Some(device));
        assert!(
            gpu.identity()?
                .arch
                .is_none_or(|arch| arch == device.properties().arch)
        );
    }
    Ok(())
}

fn the_orders_differ() -> Outcome {
    assert_eq!(Gpu::all()?[0].device()?, Some(Device::new(2)?));
    every_device_maps_there_and_back()
}

fn allocations_are_seen() -> Outcome {
    let device = Device::new(0)?;
    let gpu = Gpu::of_device(&device)?;
    assert_eq!(gpu.processes()?, Some(Vec::new()));
    let _buffer = device.new_stream()?.zeros::<u8>(1 << 20)?;
    assert_eq!(gpu.memory_used(Memory::Vram)?, Some(Bytes(1 << 20)));
    let processes = gpu.processes()?.unwrap_or_default();
    let found = Vec::from_iter(processes.iter().map(|it| (it.pid, it.vram)));
    assert_eq!(found, [(std::process::id(), Some(Bytes(1 << 20)))]);
    Ok(())
}
