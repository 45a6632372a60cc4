//! Every reading of the CPU device, in the layouts of each version.

use amdsmi::*;
use rocm_cpu::Pose;
use testkit::{Outcome, Test};

const VERSIONS: [&str; 9] = [
    "26.0.2", "26.1.0", "26.2.1", "26.3.0", "26.5.0", "27.0.0", "27.1.0", "27.2.0", "27.3.0",
];

pub(crate) fn tests() -> Vec<Test> {
    let groups: [(_, fn() -> Outcome); 6] = [
        ("identity", identity),
        ("sensors", sensors),
        ("limits", limits),
        ("links", links),
        ("long_lists", long_lists),
        ("all_ones", all_ones),
    ];
    let versions = |(name, body)| {
        VERSIONS.map(|version| {
            let test = Test::new(format!("posed::{name}::{version}"), body);
            test.cpu_only().env("ROCM_RS_CPU_AMDSMI", version)
        })
    };
    groups.into_iter().flat_map(versions).collect()
}

/// Three Instincts, a Radeon and an integrated GPU, in HIP's order.
pub(crate) fn machine() -> Result<[Gpu; 5]> {
    let integrated = Pose::new("gfx1151").integrated();
    rocm_cpu::pose(&[
        Pose::new("gfx90a"),
        Pose::gfx942(),
        Pose::gfx950(),
        Pose::gfx1201(),
        integrated,
    ]);
    let (major, minor, patch) = version()?;
    assert_eq!(
        std::env::var("ROCM_RS_CPU_AMDSMI"),
        Ok(format!("{major}.{minor}.{patch}"))
    );
    let mut gpus = Gpu::all()?;
    gpus.sort_by_key(Gpu::pci_address);
    Ok(gpus.try_into().unwrap())
}

fn identity() -> Outcome {
    let [first, instinct, _, radeon, _] = machine()?;
    assert_eq!(first.identity()?.arch.as_deref(), Some("gfx90a"));
    assert_eq!(instinct.pci_address().to_string(), "0000:02:00.0");
    let chip = instinct.identity()?;
    assert_eq!(chip.name.as_deref(), Some("CPU device posing as gfx942"));
    assert_eq!(
        (chip.vendor.as_deref(), chip.serial.as_deref()),
        (Some("rocm-cpu"), Some("0x1234"))
    );
    assert_eq!(
        [
            chip.compute_units,
            chip.device_id,
            chip.revision,
            chip.oam_slot
        ],
        [Some(4), Some(0x74A1), Some(1), Some(1)]
    );
    assert_eq!(
        (radeon.identity()?.serial, radeon.identity()?.oam_slot),
        (None, None)
    );
    assert_eq!(radeon.identity()?.device_id, None);
    assert_eq!(
        instinct.uuid()?.as_deref(),
        Some("00000000-0000-1000-8000-000000000001")
    );
    assert_eq!(
        instinct.driver_version()?.as_deref(),
        Some(env!("CARGO_PKG_VERSION"))
    );

    let board = instinct.board()?;
    let texts = [
        board.name,
        board.model,
        board.serial,
        board.vbios_version,
        board.vbios_part_number,
    ];
    assert_eq!(
        texts.map(Option::unwrap_or_default),
        ["CPU board", "", "board-1", "022.040", "113-CPU"]
    );

    let partition = instinct.partition()?;
    assert_eq!(
        partition.compute_mode.zip(partition.memory_mode),
        Some(("SPX".into(), "NPS1".into()))
    );
    assert_eq!(partition.index, Some(0));

    let vram = instinct.vram()?;
    assert_eq!(
        (vram.technology, vram.vendor.as_deref()),
        (Some("HBM3"), Some("HOST"))
    );
    assert_eq!(
        vram.bus_width.zip(vram.bandwidth),
        Some((8192, BytesPerSecond(5_300_000_000_000)))
    );
    assert_eq!(
        (radeon.vram()?.technology, radeon.vram()?.bandwidth),
        (Some("GDDR6"), None)
    );
    for (kind, total) in [
        (Memory::Vram, 4 << 30),
        (Memory::VisibleVram, 256 << 20),
        (Memory::Gtt, 8 << 30),
    ] {
        assert_eq!(instinct.memory_total(kind)?, Some(Bytes(total)));
        assert_eq!(instinct.memory_used(kind)?, Some(Bytes(0)));
    }
    Ok(())
}

fn sensors() -> Outcome {
    use Sensor::*;
    let [instinct, _, _, radeon, _] = machine()?;
    let activity = instinct.activity()?;
    assert_eq!(
        [activity.compute, activity.memory, activity.media],
        [Some(Percent(87)), Some(Percent(40)), None]
    );
    assert_eq!(radeon.activity()?.media, Some(Percent(0)));

    for (sensor, degrees) in [Hotspot, Vram, Hbm0, Hbm1, Hbm2, Hbm3]
        .into_iter()
        .zip(41..)
    {
        assert_eq!(instinct.temperature(sensor)?, Some(Celsius(degrees.into())));
    }
    assert_eq!(
        (instinct.temperature(Edge)?, radeon.temperature(Edge)?),
        (None, Some(Celsius(40.0)))
    );
    assert_eq!(radeon.critical_temperature(Edge)?, Some(Celsius(100.0)));
    assert_eq!(radeon.emergency_temperature(Edge)?, Some(Celsius(110.0)));
    assert_eq!(
        (instinct.fan_speed()?, radeon.fan_speed()?),
        (None, Some(Rpm(1200)))
    );

    for (clock, current, min, max) in [
        (Clock::Compute, Some(1900), 500, 2100),
        (Clock::Memory, Some(1300), 900, 1300),
        (Clock::Soc, Some(1000), 400, 1100),
        (Clock::Fabric, None, 1200, 1800),
        (Clock::Video, None, 600, 1500),
        (Clock::VideoDecoder, None, 700, 1400),
    ] {
        let found = instinct.clock(clock)?;
        let expected = [current, Some(min), Some(max)].map(|it| it.map(Megahertz));
        assert_eq!([found.current, found.min, found.max], expected);
    }

    assert_eq!(instinct.power()?.socket, Some(Watts(550.0)));
    let power = radeon.power()?;
    assert_eq!(power.socket, Some(Watts(210.0)));
    let voltages = [
        power.compute_voltage,
        power.soc_voltage,
        power.memory_voltage,
    ];
    assert_eq!(voltages, [0.9, 0.8, 1.35].map(|volts| Some(Volts(volts))));
    let caps = |cap: PowerCap| [cap.current, cap.default, cap.min, cap.max].map(|it| Some(it?.0));
    assert_eq!(
        caps(instinct.power_cap()?),
        [700.0, 725.0, 0.0, 750.0].map(Some)
    );
    assert_eq!(caps(radeon.power_cap()?), [Some(304.5), None, None, None]);
    assert_eq!(
        (instinct.energy()?, radeon.energy()?),
        (Some(Joules(61.0)), None)
    );
    Ok(())
}

fn limits() -> Outcome {
    let [instinct, _, _, radeon, _] = machine()?;
    let slowed = radeon.throttling()?;
    assert_eq!(
        [slowed.any, slowed.power, slowed.current, slowed.temperature],
        [true, false, false, true].map(Some)
    );

    let summary = |it: &Violation| {
        assert_eq!(it.samples, Some(1000));
        let die = it.die.map(|die| (die.partition, die.index));
        Some((it.cause, die, it.active?, it.share?.0, it.count?))
    };
    let expected = [
        (Cause::ProcessorHot, None, false, 0, 1),
        (Cause::Power, None, true, 25, 250),
        (Cause::Temperature, None, false, 0, 3),
        (Cause::RegulatorTemperature, None, false, 0, 4),
        (Cause::MemoryTemperature, None, false, 0, 5),
        (Cause::LowUtilization, Some((0, 1)), true, 60, 600),
    ];
    let violations = instinct.violations()?.unwrap_or_default();
    assert_eq!(
        Vec::from_iter(violations.iter().map(summary)),
        expected.map(Some)
    );

    let errors = instinct.ecc_errors()?.unwrap_or_default();
    let errors = errors
        .iter()
        .map(|it| (it.block, [it.correctable, it.uncorrectable, it.deferred]));
    let expected = [
        (Block::UMC, [3, 1, 2].map(Some)),
        (Block::GFX, [Some(0), Some(0), None]),
    ];
    assert_eq!(Vec::from_iter(errors), expected);
    assert_eq!(format!("{} {}", Block::UMC, Block::GFX), "UMC GFX");
    assert_eq!(instinct.bad_page_threshold()?, Some(128));
    Ok(())
}

fn links() -> Outcome {
    let [first, middle, last, radeon, _] = machine()?;
    let pcie = middle.pcie()?;
    assert_eq!([pcie.lanes, pcie.max_lanes], [8, 16].map(Some));
    assert_eq!(
        [pcie.speed, pcie.max_speed],
        [16_000, 32_000].map(MegatransfersPerSecond).map(Some)
    );
    assert_eq!(
        [
            pcie.replays,
            pcie.recoveries,
            pcie.naks_sent,
            pcie.naks_received
        ],
        [1, 2, 3, 4].map(Some)
    );
    assert_eq!(
        (middle.numa_node()?, middle.xgmi_hive()?),
        (Some(0), Some(0xC0DE))
    );

    let full_rate = Some(BytesPerSecond(64_000_000_000));
    let summary = |it: Route| {
        Some((
            it.kind?,
            it.hops?,
            it.weight?,
            it.peer_access?,
            it.bandwidth,
        ))
    };
    assert_eq!(
        summary(first.route_to(&last)?),
        Some((LinkKind::Xgmi, 1, 15, true, full_rate))
    );
    assert_eq!(
        summary(first.route_to(&radeon)?),
        Some((LinkKind::Pcie, 2, 40, false, None))
    );

    let links = middle.xgmi_links()?.unwrap_or_default();
    assert_eq!(links.len(), 2, "{links:?}");
    for (link, (port, peer)) in links.iter().zip([(0, first), (2, last)]) {
        assert_eq!(
            (link.port, link.peer, link.up),
            (port, Some(peer.pci_address()), Some(true))
        );
        assert_eq!(
            (link.lane_bandwidth, link.bandwidth),
            (Some(BytesPerSecond(4_000_000_000)), full_rate)
        );
        let totals = [100, 200].map(|base| Some(Bytes((base + port as u64) * 1024)));
        assert_eq!([link.read, link.written], totals);
    }
    Ok(())
}

fn long_lists() -> Outcome {
    let [gpu, other, ..] = machine()?;
    rocm_cpu::amdsmi::add_bad_pages(0, 300);
    let pages = gpu.bad_pages()?.unwrap_or_default();
    assert!(
        pages
            .iter()
            .map(|it| (it.page, it.size.0))
            .eq((0..300).map(|page| (page, 4096)))
    );
    let states = [
        PageState::Retired,
        PageState::Pending,
        PageState::Unretirable,
    ];
    assert!(pages[..3].iter().map(|it| it.state).eq(states.map(Some)));
    assert_eq!(other.bad_pages()?, Some(Vec::new()));

    // The list outgrows the room twice, between the calls.
    rocm_cpu::on_call("amdsmi_get_gpu_process_list", || {
        let pids = match rocm_cpu::calls("amdsmi_get_gpu_process_list") {
            1 => 0..100,
            2 => 100..500,
            _ => 0..0,
        };
        pids.for_each(|pid| rocm_cpu::amdsmi::add_process(0, pid, "worker", pid.into()));
    });
    let processes = gpu.processes()?.unwrap_or_default();
    assert!(processes.iter().map(|it| it.pid).eq(0..500));
    let last = &processes[499];
    assert_eq!(
        (last.name.as_deref(), last.vram, last.compute_units),
        (Some("worker"), Some(Bytes(499)), None)
    );
    Ok(())
}

fn all_ones() -> Outcome {
    let [.., gpu] = machine()?;
    assert_eq!(gpu.partition()?, Partition::default());
    assert_eq!(gpu.vram()?, Vram::default());
    assert_eq!(gpu.activity()?, Activity::default());
    assert_eq!(gpu.clock(Clock::Compute)?, Frequency::default());
    assert_eq!(gpu.power()?, Power::default());
    assert_eq!(gpu.power_cap()?, PowerCap::default());
    assert_eq!(gpu.throttling()?, Throttling::default());
    assert_eq!(gpu.pcie()?, Pcie::default());
    assert_eq!(
        (gpu.temperature(Sensor::Edge)?, gpu.energy()?),
        (None, None)
    );
    assert_eq!(
        (gpu.violations()?, gpu.ecc_errors()?, gpu.bad_pages()?),
        (None, None, None)
    );
    assert_eq!(
        (gpu.numa_node()?, gpu.xgmi_hive()?, gpu.xgmi_links()?),
        (None, None, None)
    );
    Ok(())
}
