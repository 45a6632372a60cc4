//! Users' own kernels: compiling, caching, loading and launching them.

mod cache;
mod checker;
mod compile;
mod formats;
mod language;
mod launch;
mod support;
mod waves;

#[global_allocator]
static ALLOCATOR: testkit::CountingAllocator = testkit::CountingAllocator;

fn probe() -> hip::Result<String> {
    Ok(hip::Device::best()?.properties().arch.clone())
}

fn main() {
    if let Ok(number) = std::env::var(cache::WORKER) {
        return cache::worker(&number);
    }
    let groups = [
        cache::tests(),
        checker::tests(),
        compile::tests(),
        formats::tests(),
        language::tests(),
        launch::tests(),
        waves::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, groups)
}
