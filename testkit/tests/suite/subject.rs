//! A suite whose tests end in every possible way. It never calls a vendor, so it runs on the `amd`
//! platform of any machine.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, process, thread, time::Duration};

use rocm_core::{Error, ErrorKind, Export, Function, Library, Platform, platform};
use testkit::Outcome;

static PROBED: AtomicBool = AtomicBool::new(false);

type Void = unsafe extern "C" fn();

// SAFETY: it is only resolved, to `abort` below, which has this type.
static FUNCTION: Function<Void> = unsafe { Function::new(Library::Rocblas, "a_function", None) };

extern "C" fn abort() {
    process::abort()
}

fn probe() -> rocm_core::Result<String> {
    fn exports(_: Library) -> rocm_core::Result<Vec<Export>> {
        Ok(vec![FUNCTION.export(abort)])
    }
    // SAFETY: its one export is never called.
    static CPU: platform::Provider =
        unsafe { platform::Provider::new(Platform::Cpu, || Ok(()), exports) };
    platform::register(&CPU);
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
    FUNCTION.get()?;
    Ok(())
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
