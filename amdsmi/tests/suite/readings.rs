//! What holds for the readings of any GPU.

use amdsmi::{Bytes, Clock, Gpu, Memory, Percent, Power, Sensor};
use rocm_core::{Library, Platform};
use testkit::{Outcome, Test, skip, tests};

const NVIDIA: u32 = 0x10DE;

pub(crate) fn tests() -> Vec<Test> {
    tests![
        identity_and_vram_are_given,
        memory_in_use_fits,
        sensors_are_plausible_or_absent,
        everything_else_can_be_read,
        routes_agree_in_both_directions,
        emulation_has_no_power,
        threads_may_read_at_once,
        isolated(hip_is_not_needed),
    ]
}

fn identity_and_vram_are_given() -> Outcome {
    assert!(amdsmi::version()?.0 >= 26);
    for gpu in Gpu::all()? {
        let identity = gpu.identity()?;
        assert!(identity.name.is_some());
        if identity.vendor_id != Some(NVIDIA) {
            assert_eq!(identity.vendor_id, Some(0x1002));
            assert!(identity.compute_units > Some(0), "{identity:?}");
            assert!(identity.arch.is_some_and(|arch| arch.starts_with("gfx")));
        }
        assert!(gpu.memory_total(Memory::Vram)? >= Some(Bytes(1 << 26)));
        assert_eq!(Gpu::at(gpu.pci_address().to_string().parse()?)?, gpu);
        assert_eq!(Gpu::from_raw(gpu.as_raw())?, gpu);
    }
    Ok(())
}

fn memory_in_use_fits() -> Outcome {
    let gpu = Gpu::all()?[0];
    assert!(gpu.memory_used(Memory::Vram)?.is_some());
    for kind in [Memory::Vram, Memory::VisibleVram, Memory::Gtt] {
        assert!(
            gpu.memory_used(kind)? <= gpu.memory_total(kind)?,
            "{kind:?}"
        );
    }
    Ok(())
}

fn sensors_are_plausible_or_absent() -> Outcome {
    let gpu = Gpu::all()?[0];
    let activity = gpu.activity()?;
    for share in [activity.compute, activity.memory, activity.media] {
        assert!(share <= Some(Percent(100)), "{activity:?}");
    }
    for sensor in [Sensor::Edge, Sensor::Hotspot, Sensor::Vram, Sensor::Hbm0] {
        for limit in [
            Gpu::temperature,
            Gpu::critical_temperature,
            Gpu::emergency_temperature,
        ] {
            assert!(
                limit(&gpu, sensor)?.is_none_or(|it| it.0 < 200.0),
                "{sensor:?}"
            );
        }
    }
    for clock in [
        Clock::Compute,
        Clock::Memory,
        Clock::Soc,
        Clock::Fabric,
        Clock::Video,
    ] {
        let frequency = gpu.clock(clock)?;
        let highest = frequency.current.max(frequency.min).max(frequency.max);
        assert!(highest.is_none_or(|it| it.0 < 20_000), "{frequency:?}");
    }
    for power in [gpu.power()?.socket, gpu.power_cap()?.current] {
        assert!(power.is_none_or(|it| it.0 < 5000.0), "{power:?}");
    }
    let before = gpu.energy()?;
    assert!(gpu.energy()? >= before);
    Ok(())
}

fn everything_else_can_be_read() -> Outcome {
    let gpu = Gpu::all()?[0];
    let readings = [
        format!("{:?}", gpu.identity()),
        format!("{:?}", gpu.uuid()),
        format!("{:?}", gpu.board()),
        format!("{:?}", gpu.driver_version()),
        format!("{:?}", gpu.partition()),
        format!("{:?}", gpu.vram()),
        format!("{:?}", gpu.fan_speed()),
        format!("{:?}", gpu.throttling()),
        format!("{:?}", gpu.violations()),
        format!("{:?}", gpu.ecc_errors()),
        format!("{:?}", gpu.bad_pages()),
        format!("{:?}", gpu.pcie()),
        format!("{:?}", gpu.numa_node()),
        format!("{:?}", gpu.xgmi_hive()),
        format!("{:?}", gpu.xgmi_links()),
        format!("{:?}", gpu.processes()),
    ];
    let readings = readings.join("\n");
    for wrong in [
        "Err(",
        "(65535)",
        "(4294967295)",
        "(18446744073709551615)",
        "N/A",
    ] {
        assert!(!readings.contains(wrong), "{wrong} is in:\n{readings}");
    }
    Ok(())
}

fn routes_agree_in_both_directions() -> Outcome {
    let [first, second, ..] = Gpu::all()?[..] else {
        return skip("there is one GPU");
    };
    let (there, back) = (first.route_to(&second)?, second.route_to(&first)?);
    assert!(there.kind.is_some() && there.hops >= Some(1), "{there:?}");
    assert_eq!((there.kind, there.hops), (back.kind, back.hops));
    Ok(())
}

fn emulation_has_no_power() -> Outcome {
    if !testkit::under_runner() || amdsmi::platform::current()?.platform() != Platform::Amd {
        return skip("this is not the emulator");
    }
    assert_eq!(Gpu::all()?[0].power()?, Power::default());
    Ok(())
}

fn threads_may_read_at_once() -> Outcome {
    let gpu = Gpu::all()?[0];
    let expected = gpu.identity()?;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| assert_eq!(gpu.identity().unwrap(), expected)));
        }
    });
    Ok(())
}

fn hip_is_not_needed() -> Outcome {
    Gpu::all()?[0].memory_total(Memory::Vram)?;
    let symbols = rocm_core::resolved_symbols();
    assert!(
        symbols.iter().all(|it| it.0 == Library::Amdsmi),
        "{symbols:?}"
    );
    assert!(!std::fs::read_to_string("/proc/self/maps")?.contains("libamdhip64"));
    Ok(())
}
