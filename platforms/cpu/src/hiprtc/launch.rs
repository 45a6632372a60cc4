//! Checking and queueing launches.

use std::ffi::{c_int, c_uint, c_void};

use hip_sys::{hipError_t, hipEvent_t, hipFunction_t, hipStream_t};
use rocm_core::Export;

use super::library::Parameter;
use super::module::Function;
use super::run::{Problem, Run, Shape};
use crate::engine::{Access, Work, current_device, enqueue, event, inject_fault};
use crate::hip::{call, properties, require};
use crate::report::{ReportKind, report};

type Result<T = ()> = std::result::Result<T, hipError_t>;

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipModuleLaunchKernel, hipModuleLaunchCooperativeKernel, hipExtModuleLaunchKernel,
        hipDrvLaunchKernelEx,
    )
}

unsafe extern "C" {
    fn fflush(stream: *mut c_void) -> c_int;
}

/// A piece of an argument's value, aligned for any type.
#[derive(Clone)]
#[repr(C, align(256))]
struct Chunk([usize; 32]);

/// # Safety
/// `value` points to a value of the parameter's size.
unsafe fn copy_argument(parameter: &Parameter, value: *const c_void) -> Vec<Chunk> {
    let mut copy = vec![Chunk([0; 32]); parameter.size.div_ceil(size_of::<Chunk>())];
    // SAFETY: the caller's promise, and the copy is large enough.
    unsafe { value.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), parameter.size) };
    copy
}

/// The memory that an argument may point to: a pointer's, or that of any word of a struct.
///
/// How much a kernel touches there is not known, and may be nothing. So the memory must be alive
/// and reachable, but never counts as a race.
fn accesses(parameter: &Parameter, value: &[Chunk]) -> impl Iterator<Item = Access> {
    let word = size_of::<usize>();
    let is_struct = parameter.size > word && parameter.alignment >= word;
    let count = usize::from(parameter.is_pointer || is_struct) * parameter.size / word;
    let words = value.iter().flat_map(|chunk| chunk.0).take(count);
    words.map(|address| Access::unknown(std::ptr::without_provenance::<u8>(address)))
}

fn check(function: &Function, shape: &Shape) -> Result {
    let (device, kernel) = (properties(current_device()), function.kernel());
    let product = |sizes: [u32; 3]| sizes.into_iter().map(u128::from).product::<u128>();
    let threads = product(shape.block);
    let fits = |axis: usize| shape.grid[axis].checked_mul(shape.block[axis]) > Some(0);
    if !(0..3).all(fits) || threads > device.maxThreadsPerBlock as u128 {
        return Err(hipError_t::hipErrorInvalidConfiguration);
    }
    require(threads <= kernel.max_threads as u128)?;
    require(kernel.static_shared.saturating_add(shape.dynamic_shared) <= device.sharedMemPerBlock)?;
    let each = function.active_blocks(threads as usize, shape.dynamic_shared);
    if shape.cooperative && product(shape.grid) > (each * device.multiProcessorCount) as u128 {
        return Err(hipError_t::hipErrorCooperativeLaunchTooLarge);
    }
    Ok(())
}

fn conclude(kernel: &str, problem: Problem) {
    let (kind, why) = match problem {
        Problem::Trapped => return inject_fault(),
        Problem::NoStack => (ReportKind::Internal, "has no memory for its threads"),
        Problem::GridWait => (ReportKind::Misuse, "needs a cooperative launch"),
        Problem::SharedOverrun => (
            ReportKind::OutOfRange,
            "wrote past the end of its dynamic shared memory",
        ),
    };
    report(kind, format_args!("the kernel {kernel} {why}"));
    inject_fault();
}

/// # Safety
/// `arguments` is null or points to a pointer to each argument, and the launch is sound.
unsafe fn launch(
    function: hipFunction_t,
    shape: Shape,
    stream: hipStream_t,
    arguments: *mut *mut c_void,
    packed: *mut *mut c_void,
) -> Result {
    if !packed.is_null() {
        return Err(hipError_t::hipErrorNotSupported);
    }
    let function = Function::find(function)?;
    check(&function, &shape)?;
    let parameters = &function.kernel().parameters;
    require(parameters.is_empty() || !arguments.is_null())?;
    let (mut values, mut touched) = (Vec::new(), vec![Access::handle(function.module)]);
    for (index, parameter) in parameters.iter().enumerate() {
        // SAFETY: the caller's promise.
        let value = unsafe { copy_argument(parameter, *arguments.add(index)) };
        touched.extend(accesses(parameter, &value));
        values.push(value);
    }
    let wave_size = properties(current_device()).warpSize as usize;
    let body = move || {
        let arguments: Vec<_> = values.iter().map(|value| value.as_ptr().cast()).collect();
        let run = Run {
            library: &function.library,
            kernel: function.index,
            arguments: &arguments,
            shape,
            wave_size,
        };
        // SAFETY: the caller vouched for the launch, and the engine runs one piece of work at a
        // time. Flushing every C stream shows what the kernel printed.
        let (outcome, _) = unsafe { (run.finish(), fflush(std::ptr::null_mut())) };
        if let Err(problem) = outcome {
            conclude(&function.kernel().symbol, problem);
        }
    };
    // SAFETY: the closure holds only plain data, a handle and the library.
    Ok(enqueue(stream, unsafe { Work::new(touched, body) })?)
}

impl Shape {
    fn new(grid: [c_uint; 3], block: [c_uint; 3], dynamic_shared: usize) -> Self {
        Self {
            grid,
            block,
            dynamic_shared,
            cooperative: false,
        }
    }
}

#[rustfmt::skip]
unsafe fn hipModuleLaunchKernel(
    function: hipFunction_t, x: c_uint, y: c_uint, z: c_uint, i: c_uint, j: c_uint, k: c_uint,
    shared: c_uint, stream: hipStream_t, arguments: *mut *mut c_void, packed: *mut *mut c_void,
) -> Result {
    let shape = Shape::new([x, y, z], [i, j, k], shared as usize);
    // SAFETY: the caller keeps HIP's contract.
    unsafe { launch(function, shape, stream, arguments, packed) }
}

#[rustfmt::skip]
unsafe fn hipModuleLaunchCooperativeKernel(
    function: hipFunction_t, x: c_uint, y: c_uint, z: c_uint, i: c_uint, j: c_uint, k: c_uint,
    shared: c_uint, stream: hipStream_t, arguments: *mut *mut c_void,
) -> Result {
    let shape = Shape { cooperative: true, ..Shape::new([x, y, z], [i, j, k], shared as usize) };
    // SAFETY: the caller keeps HIP's contract.
    unsafe {
        launch(function, shape, stream, arguments, std::ptr::null_mut())
    }
}

/// Its grid counts threads, and here must be whole blocks. The launch stays in order, even if
/// `_flags` allows otherwise.
#[rustfmt::skip]
unsafe fn hipExtModuleLaunchKernel(
    function: hipFunction_t, x: u32, y: u32, z: u32, i: u32, j: u32, k: u32, shared: usize,
    stream: hipStream_t, arguments: *mut *mut c_void, packed: *mut *mut c_void,
    start: hipEvent_t, stop: hipEvent_t, _flags: u32,
) -> Result {
    let grid = stand_in::whole_blocks([x, y, z], [i, j, k]);
        let shape = Shape::new(grid.ok_or(hipError_t::hipErrorNotSupported)?, [i, j, k], shared);
        let record = |at: hipEvent_t| match at.is_null() {
            true => Ok(()),
            false => event::record(at.addr(), stream.into()),
        };
        record(start)?;
        // SAFETY: the caller keeps HIP's contract.
        unsafe { launch(function, shape, stream, arguments, packed) }?;
        Ok(record(stop)?)
}

unsafe fn hipDrvLaunchKernelEx(
    config: *const hip_sys::HIP_LAUNCH_CONFIG,
    function: hipFunction_t,
    arguments: *mut *mut c_void,
    packed: *mut *mut c_void,
) -> Result {
    // SAFETY: the caller keeps HIP's contract.
    unsafe {
        let c = config.as_ref().ok_or(hipError_t::hipErrorInvalidValue)?;
        let grid = [c.gridDimX, c.gridDimY, c.gridDimZ];
        let block = [c.blockDimX, c.blockDimY, c.blockDimZ];
        let shape = Shape {
            cooperative: stand_in::is_cooperative(c).ok_or(hipError_t::hipErrorNotSupported)?,
            ..Shape::new(grid, block, c.sharedMemBytes as usize)
        };
        launch(function, shape, c.hStream, arguments, packed)
    }
}
