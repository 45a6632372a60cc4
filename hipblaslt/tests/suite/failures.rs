//! Installs with no kernels, faults, and calls that fail.

use std::fs;

use hip::{Device, ErrorKind};
use hipblaslt::{BlasLt, Matmul, check_kernels, installed_architectures};
use rocm_cpu::Pose;
use testkit::{Outcome, Test, assert_error};

use crate::case::context;
use crate::plans::{assert_filled, filled};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        the_install_is_judged_rightly,
        cpu_only(kernel_folders).env("HSA_OVERRIDE_GFX_VERSION", "9.4.2"),
        cpu_only(after_a_fault),
        cpu_only(with_little_memory),
        cpu_only(cached_memory_is_not_free_for_a_handle),
        cpu_only(any_call_may_fail),
        cpu_only(no_fp8).env("ROCM_RS_CPU_DEVICES", "gfx90a"),
        isolated(alive_at_exit),
    ]
}

/// Either a product runs, or the error names the GPU and what is installed.
fn the_install_is_judged_rightly() -> Outcome {
    let stream = Device::best()?.new_stream()?;
    let arch = &stream.device().properties().arch;
    match installed_architectures()?.filter(|installed| !installed.contains(arch)) {
        Some(installed) => {
            assert_error(
                BlasLt::new(&stream),
                ErrorKind::MissingKernels,
                &[arch, &installed.join(", ")],
            );
            Ok(())
        }
        None => {
            let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
            context()?.1.run(Matmul::new(&a, a.t(), &mut d))?;
            assert_filled(&stream, &d, 16.0)
        }
    }
}

fn kernel_folders() -> Outcome {
    let root = tempfile::tempdir()?;
    let folder = root.path().join("library");
    // SAFETY: this process runs one test, and nothing in it has started a thread.
    unsafe { std::env::set_var("HIPBLASLT_TENSILE_LIBPATH", &folder) };
    let device = Device::best()?;
    let lacks = |words: &str| {
        let words = [
            "gfx942",
            words,
            "HSA_OVERRIDE_GFX_VERSION",
            "HIPBLASLT_TENSILE_LIBPATH",
        ];
        assert_error(check_kernels(&device), ErrorKind::MissingKernels, &words);
    };
    lacks("no kernel files");
    fs::create_dir(&folder)?;
    fs::write(folder.join("kernels.pack"), "")?;
    assert_eq!(installed_architectures()?, None);
    check_kernels(&device)?;

    fs::write(folder.join("TensileLibrary_lazy_gfx90a.dat.zlib"), "")?;
    fs::write(folder.join("extop_gfx942.co"), "")?;
    fs::create_dir(folder.join("gfx1201"))?;
    fs::write(folder.join("gfx1201/TensileLibrary_lazy_gfx1201.dat"), "")?;
    lacks("for gfx1201, gfx90a");
    assert_error(
        BlasLt::new(&device.new_stream()?),
        ErrorKind::MissingKernels,
        &["gfx90a"],
    );
    assert_eq!(rocm_cpu::calls("hipblasLtCreate"), 0);

    fs::write(folder.join("TensileLibrary_lazy_gfx942.dat"), "")?;
    Ok(check_kernels(&device)?)
}

/// The real library ends the process if a handle is created or destroyed then.
fn after_a_fault() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let plan = context.plan(&Matmul::new(&a, &a, &mut d))?;
    stream.synchronize()?;
    rocm_cpu::inject_fault();
    assert_error(BlasLt::new(&stream), ErrorKind::DeviceFault, &[]);
    assert_error(
        plan.run(Matmul::new(&a, &a, &mut d)),
        ErrorKind::DeviceFault,
        &[],
    );
    drop((plan, context, a, d, stream));
    assert_eq!(
        ["hipblasLtCreate", "hipblasLtDestroy"].map(rocm_cpu::calls),
        [1, 0]
    );
    Ok(())
}

fn with_little_memory() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().memory(1 << 20)]);
    assert_error(
        BlasLt::new(&Device::best()?.new_stream()?),
        ErrorKind::OutOfMemory,
        &["free"],
    );
    assert_eq!(rocm_cpu::calls("hipblasLtCreate"), 0);
    Ok(())
}

/// Frees are deferred until the handle checks the memory, so the block is still cached then.
fn cached_memory_is_not_free_for_a_handle() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().memory(36 << 20)]);
    let (device, deferred) = (Device::best()?, hip::interop::DeferFrees::begin());
    let stream = device.new_stream()?;
    drop(stream.zeros::<u8>(8 << 20)?);
    // The first look at the memory comes from the allocator, and the second is the handle's check.
    let deferred = std::sync::Mutex::new(vec![Some(deferred), None]);
    rocm_cpu::on_call("hipMemGetInfo", move || {
        drop(deferred.lock().unwrap().pop())
    });
    let _context = BlasLt::new(&stream)?;
    assert_eq!(device.memory_info()?.cached, 0);
    Ok(())
}

fn any_call_may_fail() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let mut errors = 0;
    for nth in 0.. {
        rocm_cpu::fail_any_call(nth);
        errors += usize::from(context.run(Matmul::new(&a, &a, &mut d)).is_err());
        if rocm_cpu::cancel_failures() == 1 {
            break;
        }
    }
    assert!(errors >= 10, "only {errors} calls gave an error");
    assert_filled(&stream, &d, 16.0)
}

fn no_fp8() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (
        hip::Matrix::<lowp::F8E4M3>::zeros(&stream, 16, 16)?,
        filled(&stream, 0.0)?,
    );
    assert_error(
        context.run(Matmul::new(&a, a.t(), &mut d)),
        ErrorKind::Unsupported,
        &["gfx90a"],
    );
    Ok(())
}

fn alive_at_exit() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let plan = context.plan(&Matmul::new(&a, a.t(), &mut d))?;
    plan.run(Matmul::new(&a, a.t(), &mut d))?;
    assert_filled(&stream, &d, 16.0)?;
    testkit::pass_and_exit()
}
