//! What the CPU device finds in kernels.

use hip::ErrorKind;
use hip::kernel::{In, LaunchConfig, Out};
use rocm_cpu::{ReportKind, take_reports};
use testkit::{Outcome, Test, assert_error, tests};

use crate::support::{load, load_add, run};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        cpu_only(a_forgotten_module_is_a_leak),
        cpu_only(freed_argument),
        cpu_only(freed_pointer_in_a_struct),
        cpu_only(write_past_a_buffer),
        cpu_only(write_past_shared_memory),
        cpu_only(grid_barrier_in_a_plain_launch),
        cpu_only(failed_assertion),
        cpu_only(shared_memory_starts_poisoned),
    ]
}

#[track_caller]
fn assert_reported(kind: ReportKind) {
    let kinds: Vec<_> = take_reports().iter().map(|r| r.kind()).collect();
    assert_eq!(kinds, [kind]);
}

fn a_forgotten_module_is_a_leak() -> Outcome {
    let (stream, add) = load_add()?;
    stream.map((), &mut stream.zeros::<u8>(1)?, |()| 1.into())?;
    drop(stream);
    std::mem::forget(add);
    let leaks = rocm_cpu::leaks();
    assert!(
        matches!(&leaks[..], [only] if only.to_string().contains("module")),
        "{leaks:?}"
    );
    Ok(())
}

fn freed_argument() -> Outcome {
    let (stream, add) = load_add()?;
    let stale = stream.zeros::<f32>(4)?.as_raw();
    let arguments = (stale.cast_const(), stale.cast_const(), stale, 0);
    // SAFETY: with no elements the kernel touches nothing.
    let refused = unsafe { add.launch(&stream, LaunchConfig::new(1, 1), arguments) };
    assert!(refused.is_err());
    assert_reported(ReportKind::UseAfterFree);
    Ok(())
}

fn freed_pointer_in_a_struct() -> Outcome {
    let source = r#"struct View { long length; float *start; };
        extern "C" __global__ void test(const int *, View) {}"#;
    let (stream, module) = load(source)?;
    let test = module.function::<(In<i32>, [usize; 2])>("test")?;
    let view = [4, stream.zeros::<f32>(4)?.as_raw().addr()];
    // SAFETY: the kernel does nothing.
    let refused =
        unsafe { test.launch(&stream, LaunchConfig::new(1, 1), (std::ptr::null(), view)) };
    assert!(refused.is_err());
    assert_reported(ReportKind::UseAfterFree);
    Ok(())
}

fn write_past_a_buffer() -> Outcome {
    let (stream, module) = load("extern \"C\" __global__ void test(int *x) { x[4] = 0; }")?;
    let test = module.function::<(Out<i32>,)>("test")?;
    // SAFETY: the CPU device keeps spare bytes after each allocation, to see just this.
    unsafe { test.launch(&stream, LaunchConfig::new(1, 1), (&mut stream.zeros(4)?,)) }?;
    assert_reported(ReportKind::OutOfRange);
    Ok(())
}

fn faults(body: &str, config: LaunchConfig) {
    let source = format!(
        "#include <hip/hip_cooperative_groups.h>
        extern \"C\" __global__ void test(int *x) {{ {body} }}"
    );
    assert_error(run(&source, config, &[0]), ErrorKind::DeviceFault, &[]);
}

fn write_past_shared_memory() -> Outcome {
    let body = "extern __shared__ int s[]; s[threadIdx.x] = 0;";
    faults(body, LaunchConfig::new(1, 5).shared_memory(16));
    assert_reported(ReportKind::OutOfRange);
    Ok(())
}

fn grid_barrier_in_a_plain_launch() -> Outcome {
    let body = "cooperative_groups::this_grid().sync();";
    faults(body, LaunchConfig::new(2, 2));
    assert_reported(ReportKind::Misuse);
    Ok(())
}

fn failed_assertion() -> Outcome {
    let body = r#"printf("thread %u\n", threadIdx.x); __syncthreads(); assert(threadIdx.x != 1);"#;
    faults(body, LaunchConfig::new(1, 3));
    Ok(())
}

fn shared_memory_starts_poisoned() -> Outcome {
    let source = r#"extern "C" __global__ void test(int *x) {
        __shared__ volatile int kept;
        x[blockIdx.x] = kept;
        kept = 1;
    }"#;
    assert_eq!(run(source, LaunchConfig::new(2, 1), &[0; 2])?, [-1; 2]);
    Ok(())
}
