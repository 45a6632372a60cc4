//! The report as text.

use rocm::amdsmi::Bytes;

use crate::report::{
    Answer, Driver, Gpu, Installed, Outcome, Problem, Readings, Report, SelfTest, Severity, State,
    Variable,
};

pub(crate) fn render(report: &Report) -> String {
    let platform = (report.platform.iter()).map(|it| format!("{}, because {}", it.name, it.reason));
    let benchmarks = report.benchmarks.iter().map(|it| {
        let what = format!("{}, {}", it.name, it.size);
        let digits = (2.0 - it.rate.log10().floor()).clamp(0.0, 9.0) as usize;
        format!(
            "GPU {}  {what:<36}{:>10.digits$} {}",
            it.gpu, it.rate, it.unit
        )
    });
    let sections: [(_, Vec<_>); _] = [
        ("Platform", platform.collect()),
        ("Driver", report.driver.iter().flat_map(driver).collect()),
        ("GPUs", report.gpus.iter().map(gpu).collect()),
        ("Libraries", report.libraries.iter().map(library).collect()),
        ("Variables", report.variables.iter().map(variable).collect()),
        (
            "Self-test",
            report.self_tests.iter().map(self_test).collect(),
        ),
        ("Benchmarks", benchmarks.collect()),
        ("Problems", report.problems.iter().map(problem).collect()),
    ];
    let mut text = String::new();
    for (title, entries) in sections.iter().filter(|(_, entries)| !entries.is_empty()) {
        text += &format!("{title}\n");
        for line in entries.iter().flat_map(|entry| entry.lines()) {
            text += &format!("  {}\n", printable(line.trim_end()));
        }
        text += "\n";
    }
    text + &verdict(report)
}

/// Keeps the control characters in a name or a library's message from reaching the terminal.
fn printable(line: &str) -> String {
    line.replace(char::is_control, "\u{fffd}")
}

fn verdict(report: &Report) -> String {
    let subject = match &report.platform {
        Some(platform) if platform.name != "amd" => format!("The {} platform", platform.name),
        _ => "ROCm".into(),
    };
    match (report.usable, report.problems.len()) {
        (false, _) => format!("{subject} is not usable."),
        (true, 0) => format!("{subject} is usable."),
        (true, 1) => format!("{subject} is usable, with 1 warning."),
        (true, count) => format!("{subject} is usable, with {count} warnings."),
    }
}

fn driver(driver: &Driver) -> Vec<String> {
    let state = match (driver.loaded, &driver.version) {
        (true, Some(version)) => format!("amdgpu {version} is loaded"),
        (true, None) => "amdgpu is loaded".into(),
        (false, _) => "amdgpu is not loaded".into(),
    };
    let kernel = driver.kernel.as_deref().unwrap_or("of unknown version");
    let mut lines = vec![format!("{state}, on Linux {kernel}")];
    lines.extend(driver.cards.iter().map(|card| {
        let bound = card.driver.as_deref().unwrap_or("none");
        format!("{:<22}an AMD GPU; driver: {bound}", card.pci_address)
    }));
    lines.extend(driver.nodes.iter().map(|node| {
        let access = node.error.as_deref().unwrap_or("opens");
        format!(
            "{:<22}group {}, mode {}: {access}",
            node.path, node.group, node.mode
        )
    }));
    lines
}

fn gpu(gpu: &Gpu) -> String {
    let Gpu {
        ordinal,
        name,
        target,
        pci_address,
        compute_units,
        wave_size,
        ..
    } = gpu;
    let mut text = format!("{ordinal}  {name} ({target}) at {pci_address}\n");
    let memory = Bytes(gpu.memory_bytes);
    text += &format!("   {compute_units} compute units, {memory}, waves of {wave_size}, ");
    text += &(gpu.fp8.as_ref()).map_or("no FP8".into(), |it| format!("{} FP8", it.to_uppercase()));
    text += if gpu.mx { ", MX" } else { "" };
    text += if gpu.integrated { ", integrated" } else { "" };
    text + "\n   "
        + &gpu
            .readings
            .as_ref()
            .and_then(readings)
            .unwrap_or("no readings".into())
}

fn readings(readings: &Readings) -> Option<String> {
    let parts = [
        readings
            .vram_used_bytes
            .map(|it| format!("{} in use", Bytes(it))),
        readings.busy_percent.map(|it| format!("{it}% busy")),
        readings.clock_megahertz.map(|it| format!("{it} MHz")),
        readings.temperature_celsius.map(|it| format!("{it} °C")),
        readings.power_watts.map(|it| format!("{it} W")),
        readings
            .power_cap_watts
            .map(|it| format!("capped at {it} W")),
    ];
    parts
        .into_iter()
        .flatten()
        .reduce(|all, part| all + ", " + &part)
}

fn library(library: &Installed) -> String {
    let state = match library.state {
        State::Found => library.version.as_deref().unwrap_or("found"),
        State::Missing => "missing",
        State::Broken => "broken",
        State::NeedsHip => "needs HIP",
    };
    // rocBLAS and rocSOLVER add their commit's hash.
    let state = Vec::from_iter(state.split('.').take(3)).join(".");
    let path = library.path.as_deref().unwrap_or_default();
    let mut text = format!("{:<10} {state:<10} {path}", library.name);
    if let (Some(targets), []) = (&library.targets, &library.kernels[..]) {
        text += &format!("\n{:<11}built for {}", "", targets.join(" "));
    }
    for kernels in &library.kernels {
        let answer = match kernels.answer {
            Answer::Yes => "yes",
            Answer::Compiled => "compiled at run time",
            Answer::Partly => "in part",
            Answer::Unknown => "unknown",
            Answer::No => "none",
        };
        text += &format!("\n{:<11}kernels for GPU {}: {answer}", "", kernels.gpu);
        // The reason for missing kernels is printed among the problems.
        if let Some(detail) = kernels
            .detail
            .as_ref()
            .filter(|_| kernels.answer != Answer::No)
        {
            text += &format!(" ({detail})");
        }
    }
    text
}

fn variable(variable: &Variable) -> String {
    let value = printable(variable.value.as_deref().unwrap_or("(hidden)"));
    let effect = variable.effect.map(|effect| format!("  ({effect})"));
    format!("{}={value}{}", variable.name, effect.unwrap_or_default())
}

fn self_test(test: &SelfTest) -> String {
    let outcome = match test.outcome {
        Outcome::Passed => "ok",
        Outcome::Skipped => "skipped",
        Outcome::Failed => "FAILED",
        Outcome::Crashed => "CRASHED",
        Outcome::TimedOut => "HUNG",
    };
    let detail = test.detail.lines().next().unwrap_or_default();
    format!(
        "GPU {}  {:<10} {outcome:<8} {detail}",
        test.gpu, test.library
    )
}

fn problem(problem: &Problem) -> String {
    let severity = match problem.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    };
    format!("{severity}: {}\n  fix: {}", problem.message, problem.fix)
}
