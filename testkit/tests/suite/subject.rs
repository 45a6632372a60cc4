//! A suite whose tests end in every possible way. Only the CPU device is ever called, so the
//! others run on the `amd` platform of any machine.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, process, thread, time::Duration};

use hip_sys::{hipFree, hipMalloc};
use rocm_core::{Error, ErrorKind, platform};
use testkit::Outcome;

static PROBED: AtomicBool = AtomicBool::new(false);

extern "C" fn abort() {
    process::abort()
}

fn probe() -> rocm_core::Result<String> {
    platform::register(&rocm_cpu::PROVIDER);
    PROBED.store(true, Relaxed);
    eprintln!("probing");
    match env::var_os("NO_DEVICE") {
        Some(_) => Err(Error::new(ErrorKind::NoDevice, "unplugged")),
        None => Ok("gfx942:xnack-".into()),
    }
}

pub(crate) fn main(skip_list: &str) -> ! {
    let tests = testkit::tests![
        passes,
        errs,
        panics,
        skips,
        resolves,
        leaks,
        frees_twice,
        cpu_only(child_frees_twice),
        property,
        recorded,
        wrong_words,
        uncounted,
        cpu_only(needs_cpu),
        fresh.env("GREETING", "hello"),
        isolated(child_panics),
        isolated(child_skips),
        isolated(crashes_at_exit),
        isolated(exits_early),
        isolated(exits_on_purpose),
        isolated(hangs),
    ];
    testkit::main(skip_list, probe, [tests])
}

fn passes() -> Outcome {
    assert!(PROBED.load(Relaxed));
    Ok(())
}

fn errs() -> Outcome {
    "x".parse::<u8>()?;
    Ok(())
}

fn panics() -> Outcome {
    panic!("on purpose")
}

fn skips() -> Outcome {
    testkit::skip("needs two devices")
}

fn resolves() -> Outcome {
    hipFree.get()?;
    Ok(())
}

fn allocate() -> rocm_core::Result<*mut std::ffi::c_void> {
    let mut block = std::ptr::null_mut();
    // SAFETY: `block` is valid for the write.
    let _ = unsafe { hipMalloc.get()?(&raw mut block, 16) };
    Ok(block)
}

fn leaks() -> Outcome {
    allocate()?;
    Ok(())
}

fn frees_twice() -> Outcome {
    let block = allocate()?;
    for _ in 0..2 {
        // SAFETY: this runs on the CPU device only, which checks the pointer.
        let _ = unsafe { hipFree.get()?(block) };
    }
    Ok(())
}

fn child_frees_twice() -> Outcome {
    probe()?;
    frees_twice()
}

fn property() -> Outcome {
    let limit = env::var("LIMIT").map_or(Ok(u32::MAX), |limit| limit.parse())?;
    testkit::property(64, 0..1_000_000u32, |value| {
        eprintln!("case {value}");
        if value < limit {
            Ok(())
        } else {
            Err("too large".into())
        }
    })
}

fn recorded() -> Outcome {
    testkit::recorded!(
        "sample",
        &[env::var("VALUE")?.parse()?, f64::NAN, f64::INFINITY],
        1e-3
    )
}

fn wrong_words() -> Outcome {
    let error = || Err::<(), _>(Error::new(ErrorKind::Busy, "held").with_hint("wait"));
    testkit::assert_error(error(), ErrorKind::Busy, &["held", "wait"]);
    testkit::assert_error(error(), ErrorKind::Busy, &["absent"]);
    Ok(())
}

fn uncounted() -> Outcome {
    testkit::CountingAllocator::allocations();
    Ok(())
}

fn needs_cpu() -> Outcome {
    assert_eq!(env::var("ROCM_RS_PLATFORM")?, "cpu");
    fresh_process()
}

fn fresh() -> Outcome {
    assert_eq!(env::var("GREETING")?, "hello");
    fresh_process()
}

fn fresh_process() -> Outcome {
    assert!(!PROBED.load(Relaxed));
    Ok(())
}

fn child_panics() -> Outcome {
    panics()
}

fn child_skips() -> Outcome {
    skips()
}

fn crashes_at_exit() -> Outcome {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    assert_eq!(atexit(abort), 0);
    Ok(())
}

fn exits_early() -> Outcome {
    process::exit(0)
}

fn exits_on_purpose() -> Outcome {
    testkit::pass_and_exit()
}

fn hangs() -> Outcome {
    thread::sleep(Duration::from_secs(60));
    Ok(())
}
