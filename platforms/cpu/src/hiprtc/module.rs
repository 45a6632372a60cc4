//! Modules, their functions and their variables.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, Mutex};

use hip_sys::{hipDeviceptr_t, hipError_t, hipFunction_attribute, hipFunction_t, hipModule_t};
use rocm_core::{Export, Target};
use stand_in::container;

use super::library::{Kernel, Library};
use crate::engine::handle::{self, Object};
use crate::engine::{current_device, current_pose, memory};
use crate::entry::{put, put_with};
use crate::hip::{call, properties, require};
use crate::lock;
use crate::report::{ReportKind, report};

type Result<T = ()> = std::result::Result<T, hipError_t>;

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipModuleLoadData, hipModuleUnload, hipModuleGetFunction, hipModuleGetGlobal,
        hipFuncGetAttribute, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
        hipModuleOccupancyMaxPotentialBlockSize,
    )
}

struct Module {
    library: Arc<Library>,
    /// The addresses of the variables that the engine knows as memory.
    registered: BTreeSet<usize>,
}

impl Object for Module {
    const KIND: &'static str = "module";
    const PER_DEVICE: bool = true;

    fn is_permanent(&self) -> bool {
        let [kernel] = &self.library.contents.kernels[..] else {
            return false;
        };
        kernel.symbol == "run" && matches!(kernel.parameters[..], [only] if !only.is_pointer)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        for &start in &self.registered {
            let start = std::ptr::with_exposed_provenance_mut(start);
            // It fails only after a fault, when no work runs any more.
            let _ = memory::free(start, |kind| kind == memory::Kind::Registered);
        }
    }
}

/// The module and the kernel's index of each function that was handed out. Its handle is its
/// position, from 1, so that one from an unloaded module is recognised.
static FUNCTIONS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

/// A kernel of a loaded module.
pub(super) struct Function {
    pub module: hipModule_t,
    pub library: Arc<Library>,
    pub index: usize,
}

impl Function {
    /// The function with this handle, on the current device.
    pub(super) fn find(handle: hipFunction_t) -> Result<Self> {
        let known = lock(&FUNCTIONS).get(handle.addr().wrapping_sub(1)).copied();
        let (module, index) = known.ok_or(hipError_t::hipErrorInvalidHandle)?;
        let module: hipModule_t = std::ptr::without_provenance_mut(module);
        Ok(Self {
            module,
            library: library(module)?,
            index,
        })
    }

    pub(super) fn kernel(&self) -> &Kernel {
        &self.library.contents.kernels[self.index]
    }

    /// How many blocks fit on a compute unit, which has no limit on registers.
    pub(super) fn active_blocks(&self, threads: usize, dynamic_shared: usize) -> c_int {
        let device = properties(current_device());
        let threads = threads.next_multiple_of(device.warpSize as usize);
        let shared = self.kernel().static_shared.saturating_add(dynamic_shared);
        let by_threads = device.maxThreadsPerMultiProcessor as usize / threads;
        let by_memory = device.sharedMemPerMultiprocessor / shared.max(1);
        by_threads.min(by_memory) as c_int
    }
}

fn library(module: hipModule_t) -> Result<Arc<Library>> {
    let library = handle::with(module, |module: &mut Module| Arc::clone(&module.library));
    Ok(library?)
}

/// # Safety
/// `name` is null or a C string that lives for `'a`.
unsafe fn symbol<'a>(name: *const c_char) -> Result<&'a str> {
    require(!name.is_null())?;
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) };
    name.to_str().or(Err(hipError_t::hipErrorNotFound))
}

unsafe fn hipModuleLoadData(out: *mut hipModule_t, image: *const c_void) -> Result {
    // SAFETY: the caller passes a place for the result, and a code object that is fit to load.
    unsafe {
        put_with(out, || {
            let file = container::payload(super::TAG, image);
            let device = Target::new(&current_pose()?.arch);
            let fits = |file: &&[u8]| {
                Target::new(container::target(image, file.len()))
                    .fit(device)
                    .is_certain()
            };
            let library = Library::load(
                file.filter(fits)
                    .ok_or(hipError_t::hipErrorNoBinaryForGpu)?,
            );
            let library = library.ok_or_else(|| {
                let why = "cannot load kernels from the temporary folder; TMPDIR chooses another";
                report(ReportKind::Internal, why);
                hipError_t::hipErrorSharedObjectInitFailed
            })?;
            Ok(handle::create(Module {
                library: Arc::new(library),
                registered: BTreeSet::new(),
            })?)
        })
    }
}

fn hipModuleUnload(module: hipModule_t) -> Result {
    Ok(handle::destroy::<Module>(module)?)
}

unsafe fn hipModuleGetFunction(
    out: *mut hipFunction_t,
    module: hipModule_t,
    name: *const c_char,
) -> Result {
    // SAFETY: the caller passes a string.
    let (name, library) = (unsafe { symbol(name) }?, library(module)?);
    let mut kernels = library.contents.kernels.iter();
    let index = kernels.position(|kernel| kernel.symbol == name);
    let function = (module.addr(), index.ok_or(hipError_t::hipErrorNotFound)?);
    let mut functions = lock(&FUNCTIONS);
    let known = functions.iter().rposition(|known| *known == function);
    let handle = known.unwrap_or(functions.len()) + 1;
    functions.extend(known.is_none().then_some(function));
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, std::ptr::without_provenance_mut(handle)) }?)
}

unsafe fn hipModuleGetGlobal(
    start_out: *mut hipDeviceptr_t,
    size_out: *mut usize,
    module: hipModule_t,
    name: *const c_char,
) -> Result {
    // SAFETY: the caller passes a string, and for each result a place or null.
    unsafe {
        let name = symbol(name)?;
        let variable = library(module)?.variable::<c_void>(name);
        // What the runtime and the linker define is no part of the program.
        let is_internal =
            name.contains("hip_cpu") || matches!(name, "_DYNAMIC" | "_GLOBAL_OFFSET_TABLE_");
        let variable = variable.filter(|_| !is_internal);
        let (start, size) = variable.ok_or(hipError_t::hipErrorNotFound)?;
        if size > 0 && memory::register(start, size) {
            handle::with(module, |m: &mut Module| m.registered.insert(start.addr()))?;
        }
        Ok(put(start_out, start).or(put(size_out, size))?)
    }
}

unsafe fn hipFuncGetAttribute(
    out: *mut c_int,
    attribute: hipFunction_attribute,
    function: hipFunction_t,
) -> Result {
    use hipFunction_attribute as A;
    let function = Function::find(function)?;
    let kernel = function.kernel();
    let value = match attribute {
        A::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => kernel.max_threads,
        A::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => kernel.static_shared,
        A::HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
            let capacity = properties(current_device()).sharedMemPerBlock;
            capacity.saturating_sub(kernel.static_shared)
        }
        // The host has none of the resources that the others count.
        _ if attribute.0 < A::HIP_FUNC_ATTRIBUTE_MAX.0 => 0,
        _ => return Err(hipError_t::hipErrorInvalidValue),
    };
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, value as c_int) }?)
}

unsafe fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    out: *mut c_int,
    function: hipFunction_t,
    threads: c_int,
    shared: usize,
) -> Result {
    require(threads > 0)?;
    let blocks = Function::find(function)?.active_blocks(threads as usize, shared);
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, blocks) }?)
}

unsafe fn hipModuleOccupancyMaxPotentialBlockSize(
    blocks_out: *mut c_int,
    threads_out: *mut c_int,
    function: hipFunction_t,
    shared: usize,
    limit: c_int,
) -> Result {
    let function = Function::find(function)?;
    let most = function.kernel().max_threads as c_int;
    let threads = if limit > 0 { most.min(limit) } else { most };
    let units = properties(current_device()).multiProcessorCount;
    let blocks = units * function.active_blocks(threads as usize, shared);
    // SAFETY: the caller passes places for the results.
    Ok(unsafe { put(blocks_out, blocks).and(put(threads_out, threads)) }?)
}
