use std::env;
use std::ffi::c_int;

use super::{HIP, Machine, assert_error, mapped, scenario};
use crate::ErrorKind::{LibraryNotFound, NoDevice, PlatformUnavailable, Unsupported};
use crate::Library::Hip;
use crate::Platform::{Amd, Cpu, Nvidia};
use crate::platform::{self, Provider, allow_cpu_fallback, current, register, select};
use crate::{Error, Export, Function, Library, Result};

type Answer = unsafe extern "C" fn() -> c_int;

// SAFETY: `answer` below has this signature, and nothing else has these names.
static FUNCTIONS: [Function<Answer>; 2] = unsafe {
    [
        Function::new(Hip, "answer", None),
        Function::new(Hip, "absent", None),
    ]
};

// SAFETY: the export has no contract beyond its signature.
static CPU: Provider = unsafe { Provider::new(Cpu, || Ok(()), exports) };
// SAFETY: as above.
static NVIDIA: Provider = unsafe { Provider::new(Nvidia, probe_nvidia, exports) };

fn exports(_: Library) -> Result<Vec<Export>> {
    extern "C" fn answer() -> c_int {
        7
    }
    Ok(vec![FUNCTIONS[0].export(answer)])
}

fn probe_nvidia() -> Result<()> {
    match env::var("NVIDIA_GPUS").as_deref() {
        Ok("1") => Ok(()),
        _ => Err(Error::new(NoDevice, "no NVIDIA driver")),
    }
}

fn amd_gpus(machine: &mut Machine, count: u32) -> &mut Machine {
    let source = format!("int hipGetDeviceCount(int *n) {{ *n = {count}; return *n ? 0 : 100; }}");
    machine.compile("usr/lib/libamdhip64.so.7", HIP, &source, &[])
}

#[test]
fn with_nothing_named_the_best_platform_is_taken() {
    for (amd, nvidia, fallback, platform, reason) in [
        (Some(1), "1", true, Amd, "has a device"),
        (Some(0), "1", true, Nvidia, "/dev/kfd"),
        (None, "1", false, Nvidia, "HIP was not found"),
        (Some(0), "0", true, Cpu, "allows the CPU device"),
        (None, "0", true, Cpu, "HIP was not found"),
        (Some(0), "0", false, Amd, "default"),
    ] {
        scenario(
            |m| {
                amd.map(|count| amd_gpus(m, count));
                m.env("NVIDIA_GPUS", nvidia).env("ROCM_RS_PLATFORM", "")
            },
            || {
                [&CPU, &NVIDIA, &CPU].into_iter().for_each(register);
                if fallback {
                    allow_cpu_fallback();
                }
                let choice = current().unwrap();
                assert_eq!(choice.platform(), platform);
                assert!(choice.reason().contains(reason), "{choice:?}");
            },
        );
    }
}

#[test]
fn without_an_alternative_nothing_is_probed() {
    scenario(
        |m| amd_gpus(m, 0),
        || {
            register(&CPU);
            assert_eq!(current().unwrap().platform(), Amd);
            assert!(mapped("amdhip").is_empty());
        },
    );
}

#[test]
fn a_named_platform_never_falls_back() {
    for (name, kind, words) in [
        ("amd", LibraryNotFound, ["HIP was not found", "install"]),
        (
            "nvidia",
            PlatformUnavailable,
            ["ROCM_RS_PLATFORM", "no NVIDIA driver"],
        ),
        (
            "cuda",
            PlatformUnavailable,
            ["\"cuda\"", "amd, cpu and nvidia"],
        ),
    ] {
        scenario(
            |m| m.env("ROCM_RS_PLATFORM", name),
            || {
                [&CPU, &NVIDIA].into_iter().for_each(register);
                allow_cpu_fallback();
                assert_error(FUNCTIONS[0].get(), kind, &words);
            },
        );
    }
}

#[test]
fn a_failed_choice_is_made_again() {
    scenario(
        |m| m.env("ROCM_RS_PLATFORM", "cpu"),
        || {
            assert_error(
                current(),
                PlatformUnavailable,
                &["not built in", "`cpu` feature"],
            );
            register(&CPU);
            assert_eq!(current().unwrap().reason(), "ROCM_RS_PLATFORM names it");
        },
    );
}

#[test]
fn select_beats_the_variable_until_first_use() {
    scenario(
        |m| m.env("ROCM_RS_PLATFORM", "nvidia"),
        || {
            select(Cpu).unwrap();
            register(&CPU);
            assert_eq!(current().unwrap().platform(), Cpu);
            select(Cpu).unwrap();
            assert_error(select(Amd), PlatformUnavailable, &["already runs on cpu"]);
        },
    );
}

#[test]
fn a_stand_in_answers_for_itself() {
    for (provider, name, device) in [
        (&CPU, "cpu", "CPU device"),
        (&NVIDIA, "nvidia", "NVIDIA GPU"),
    ] {
        scenario(
            |m| m.env("ROCM_RS_PLATFORM", name).env("NVIDIA_GPUS", "1"),
            || {
                register(provider);
                // SAFETY: it only returns a number.
                assert_eq!(unsafe { FUNCTIONS[0].get().unwrap()() }, 7);
                assert_error(FUNCTIONS[1].get(), Unsupported, &["absent", name]);
                assert_eq!(platform::library_path(Hip).unwrap(), None);
                assert_error::<()>(Err(platform::explain_no_device()), NoDevice, &[device]);
            },
        );
    }
}
