//! The same tests for every platform, and the CPU device's readings in each version's layouts.

mod devices;
mod events;
mod failures;
mod later;
mod posed;
mod readings;

use amdsmi::Gpu;

fn probe() -> amdsmi::Result<String> {
    Ok(Gpu::all()?[0].identity()?.arch.unwrap_or_default())
}

fn main() {
    let tests = [
        readings::tests(),
        devices::tests(),
        posed::tests(),
        later::tests(),
        events::tests(),
        failures::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
