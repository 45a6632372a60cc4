//! Versions whose structs are not known. The CPU device reports any struct that is passed to them.

use amdsmi::*;
use testkit::{Outcome, Test, assert_error};

use crate::posed::machine;

pub(crate) fn tests() -> Vec<Test> {
    let groups: [(_, fn() -> Outcome); 4] = [
        ("parts", parts),
        ("whole_readings", whole_readings),
        ("refusals", refusals),
        ("failures", failures),
    ];
    let versions = |(name, body)| {
        ["26.6.0", "27.4.0", "28.0.1", "29.0.0"].map(|version| {
            let test = Test::new(format!("later::{name}::{version}"), body);
            test.cpu_only().env("ROCM_RS_CPU_AMDSMI", version)
        })
    };
    groups.into_iter().flat_map(versions).collect()
}

/// Whether the posed version has lost the functions that AMD has deprecated.
fn is_trimmed() -> Result<bool> {
    Ok(version()?.0 >= 29)
}

fn parts() -> Outcome {
    let [_, instinct, _, radeon, integrated] = machine()?;
    let mut chip = Identity::default();
    chip.name = Some("CPU board".into());
    chip.vendor = Some("rocm-cpu".into());
    (chip.device_id, chip.revision) = (Some(0x74A1), Some(1));
    assert_eq!(instinct.identity()?, chip);
    assert_eq!(instinct.board()?.name, chip.name);
    let unlisted = integrated.identity()?;
    assert_eq!((unlisted.name, unlisted.device_id), (None, None));

    let activity = radeon.activity()?;
    assert_eq!(
        [activity.compute, activity.memory, activity.media],
        [Some(Percent(87)), None, Some(Percent(0))]
    );
    assert_eq!(instinct.activity()?.media, None);
    let power = radeon.power()?;
    assert_eq!(
        (power.socket, power.compute_voltage),
        (None, Some(Volts(0.9)))
    );
    assert_eq!(instinct.pcie()?.replays, Some(1));

    let is_kept = !is_trimmed()?;
    assert_eq!(
        instinct.vram()?.vendor.as_deref(),
        is_kept.then_some("HOST")
    );
    let partition = instinct.partition()?;
    assert_eq!(partition.memory_mode.as_deref(), Some("NPS1"));
    assert_eq!(partition.compute_mode.as_deref(), is_kept.then_some("SPX"));
    assert_eq!(partition.index, is_kept.then_some(0));

    assert_eq!(integrated.partition()?, Partition::default());
    assert_eq!(integrated.vram()?, Vram::default());
    assert_eq!(integrated.activity()?, Activity::default());
    assert_eq!(integrated.power()?, Power::default());
    assert_eq!(integrated.pcie()?, Pcie::default());
    Ok(())
}

fn whole_readings() -> Outcome {
    let [first, instinct, _, radeon, _] = machine()?;
    assert_eq!(instinct.pci_address().to_string(), "0000:02:00.0");
    assert_eq!(
        instinct.uuid()?.as_deref(),
        Some("00000000-0000-1000-8000-000000000001")
    );
    assert_eq!(instinct.memory_total(Memory::Vram)?, Some(Bytes(4 << 30)));
    assert_eq!(instinct.memory_used(Memory::Vram)?, Some(Bytes(0)));
    assert_eq!(instinct.temperature(Sensor::Hotspot)?, Some(Celsius(41.0)));
    assert_eq!(radeon.fan_speed()?, Some(Rpm(1200)));
    assert_eq!(instinct.energy()?, Some(Joules(61.0)));
    assert_eq!(instinct.bad_page_threshold()?, Some(128));
    assert_eq!(instinct.numa_node()?, Some(0));
    assert_eq!(instinct.route_to(&first)?.kind, Some(LinkKind::Xgmi));
    Ok(())
}

fn refusals() -> Outcome {
    let [gpu, ..] = machine()?;
    let (major, minor, _) = version()?;
    let words = [
        &format!("AMD SMI {major}.{minor}"),
        "27.0 to 27.3",
        "upgrade",
    ];
    for result in [
        gpu.driver_version().map(drop),
        gpu.clock(Clock::Compute).map(drop),
        gpu.power_cap().map(drop),
        gpu.throttling().map(drop),
        gpu.violations().map(drop),
        gpu.ecc_errors().map(drop),
        gpu.bad_pages().map(drop),
        gpu.xgmi_hive().map(drop),
        gpu.xgmi_links().map(drop),
        gpu.processes().map(drop),
        Listener::new(&[gpu], EventKind::ALL).map(drop),
    ] {
        assert_error(result, ErrorKind::UnsupportedVersion, &words);
    }
    Ok(())
}

fn failures() -> Outcome {
    let [gpu, ..] = machine()?;
    rocm_cpu::fail_call("amdsmi_get_gpu_busy_percent", 0, 10);
    assert_error(gpu.activity(), ErrorKind::Vendor, &["NO_PERM"]);
    Ok(())
}
