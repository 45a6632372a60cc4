//! Kernels without a Rust signature.

use std::ffi::{c_int, c_void};
use std::fmt;
use std::ptr::null_mut;
use std::sync::Arc;

use hip_sys::{self as sys, hipFunction_attribute as Attribute};

use super::{LaunchConfig, Module, ParameterInfo};
use crate::order::{Access, Mode};
use crate::queue::guards::refuse_during_capture;
use crate::runtime::{Handle, output};
use crate::work::Submission;
use crate::{Error, ErrorKind, Result, call};

/// What a kernel needs from its device. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "hipFuncGetAttribute")]
pub struct Attributes {
    /// The largest block that it can run in, given its `__launch_bounds__` and registers.
    pub max_threads_per_block: u32,
    /// The size of its own `__shared__` variables.
    pub static_shared_memory: usize,
    /// The most that [`LaunchConfig::shared_memory`] can ask for.
    pub max_dynamic_shared_memory: usize,
    /// The scratch memory of each thread.
    pub local_memory: usize,
    /// The registers of each thread.
    pub registers: u32,
}

/// A kernel whose arguments are untyped pointers; see [`Module::raw_function`].
#[derive(Clone)]
#[doc(alias = "hipFunction_t")]
pub struct RawFunction {
    module: Module,
    handle: Handle<sys::ihipModuleSymbol_t>,
    attributes: Attributes,
    name: Arc<str>,
    /// It is `None` if the code object's metadata cannot be read.
    parameters: Option<Arc<[ParameterInfo]>>,
}

impl RawFunction {
    /// `raw` is a function of `module`, whose device is current.
    pub(super) fn new(
        module: &Module,
        raw: sys::hipFunction_t,
        name: &str,
        parameters: Option<&[ParameterInfo]>,
    ) -> Result<Self> {
        let get = |attribute| {
            // SAFETY: the function is alive, and on success the call has written its one output.
            unsafe { output(|out| call!(sys::hipFuncGetAttribute(out, attribute, raw))) }
                .map(c_int::unsigned_abs)
        };
        let shared = get(Attribute::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize;
        let capacity = module.device().properties().shared_memory_per_block;
        let attributes = Attributes {
            max_threads_per_block: get(Attribute::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared_memory: shared,
            max_dynamic_shared_memory: capacity.saturating_sub(shared),
            local_memory: get(Attribute::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            registers: get(Attribute::HIP_FUNC_ATTRIBUTE_NUM_REGS)?,
        };
        Ok(Self {
            module: module.clone(),
            handle: Handle::new(raw),
            attributes,
            name: name.into(),
            parameters: parameters.map(Arc::from),
        })
    }

    /// The name that it was asked for by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The module that it belongs to.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Its parameters, in order. There are none unless it [is described](Self::is_described).
    pub fn parameters(&self) -> &[ParameterInfo] {
        self.parameters.as_deref().unwrap_or_default()
    }

    /// Whether its parameters [could be read](super::CodeObject::from_bytes) from its code object.
    /// If not, signatures and the number of arguments are not checked.
    pub fn is_described(&self) -> bool {
        self.parameters.is_some()
    }

    /// What it needs from its device.
    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// The HIP function, valid while a clone lives.
    pub fn as_raw(&self) -> sys::hipFunction_t {
        self.handle.get()
    }

    /// How many blocks of `threads`, each with `shared_bytes` of dynamic shared memory, run at
    /// once on one compute unit.
    ///
    /// # Errors
    /// If such a block is past the limits.
    #[doc(alias = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor")]
    pub fn active_blocks(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        self.prepare_query(threads, shared_bytes)?;
        let query = &sys::hipModuleOccupancyMaxActiveBlocksPerMultiprocessor;
        let (raw, threads) = (self.as_raw(), threads.cast_signed());
        // SAFETY: the function is alive, and on success the call has written its one output.
        unsafe { output(|out| call!((query)(out, raw, threads, shared_bytes))) }
            .map(c_int::unsigned_abs)
    }

    /// The block size that keeps most threads running, and the smallest grid of such blocks that
    /// fills the device, as `(blocks, threads)`.
    ///
    /// # Errors
    /// If `shared_bytes` of dynamic shared memory are past the limit.
    #[doc(alias = "hipModuleOccupancyMaxPotentialBlockSize")]
    pub fn best_occupancy(&self, shared_bytes: usize) -> Result<(u32, u32)> {
        self.prepare_query(1, shared_bytes)?;
        let limit = self.attributes.max_threads_per_block.cast_signed();
        let (mut blocks, mut threads) = (0, 0);
        // SAFETY: the function and both outputs are alive.
        unsafe {
            call!(sys::hipModuleOccupancyMaxPotentialBlockSize(
                &raw mut blocks,
                &raw mut threads,
                self.as_raw(),
                shared_bytes,
                limit,
            ))
        }?;
        Ok((blocks.unsigned_abs(), threads.unsigned_abs()))
    }

    fn prepare_query(&self, threads: u32, shared_bytes: usize) -> Result<()> {
        let device = self.module.device();
        let config = LaunchConfig::new(1, threads).shared_memory(shared_bytes);
        config.check(device.properties(), &self.attributes)?;
        device.make_current()
    }

    /// Queues the kernel as part of `work`, which keeps the module alive. Each of `arguments`
    /// points to one argument's value, which is copied before this returns.
    ///
    /// # Errors
    /// If the number of arguments is wrong, `config` is past the limits, or the stream is on
    /// another device.
    ///
    /// # Safety
    /// Each argument is a value of its parameter's type. With these and `config`, the kernel has
    /// no undefined behaviour, and touches only memory that was declared to `work` for that use.
    #[doc(alias = "hipModuleLaunchKernel")]
    #[inline]
    pub unsafe fn launch(
        &self,
        work: &mut Submission<'_>,
        config: &LaunchConfig,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let launched = self
            .check_and_declare(work, config, arguments.len())
            .and_then(|()| {
                let (raw, stream, list) =
                    (self.as_raw(), work.raw_stream(), arguments.as_mut_ptr());
                let ([x, y, z], [i, j, k]) = (config.grid, config.block);
                let shared = config.shared_bytes as u32;
                // SAFETY: the function is alive, the limits are checked, and the caller vouches for
                // the arguments.
                unsafe {
                    if config.is_empty() {
                        Ok(())
                    } else if config.cooperative {
                        let launch = &sys::hipModuleLaunchCooperativeKernel;
                        call!((launch)(raw, x, y, z, i, j, k, shared, stream, list))
                    } else {
                        let (launch, extra) = (&sys::hipModuleLaunchKernel, null_mut());
                        call!((launch)(raw, x, y, z, i, j, k, shared, stream, list, extra))
                    }
                }
            });
        launched.map_err(|error| self.explain(error))
    }

    /// As [`Self::launch`], through HIP 7's extended launch, which takes further `attributes`.
    /// A cooperative `config` adds its own.
    ///
    /// # Errors
    /// Also if the runtime does not know an attribute, or if there is any during graph capture.
    ///
    /// # Safety
    /// As for [`Self::launch`]. Each attribute holds the value that its id names, and lets the
    /// kernel overtake no work that it needs.
    #[doc(alias = "hipDrvLaunchKernelEx", alias = "hipLaunchKernelExC")]
    pub unsafe fn launch_extended(
        &self,
        work: &mut Submission<'_>,
        config: &LaunchConfig,
        attributes: &[sys::hipLaunchAttribute],
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        // HIP 7.2 does not capture an extended launch: it runs the kernel at once.
        if work.is_captured() && attributes.is_empty() {
            // SAFETY: the caller's promise.
            return unsafe { self.launch(work, config, arguments) };
        }
        let launched = self
            .check_and_declare(work, config, arguments.len())
            .and_then(|()| {
                refuse_during_capture("a launch with attributes")?;
                if config.is_empty() {
                    return Ok(());
                }
                let mut attributes = attributes.to_vec();
                if config.cooperative {
                    let id = sys::hipLaunchAttributeID::hipLaunchAttributeCooperative;
                    let mut cooperative = sys::hipLaunchAttribute {
                        id,
                        ..Default::default()
                    };
                    cooperative.__bindgen_anon_1.value.cooperative = 1;
                    attributes.push(cooperative);
                }
                let raw = sys::HIP_LAUNCH_CONFIG {
                    gridDimX: config.grid[0],
                    gridDimY: config.grid[1],
                    gridDimZ: config.grid[2],
                    blockDimX: config.block[0],
                    blockDimY: config.block[1],
                    blockDimZ: config.block[2],
                    sharedMemBytes: config.shared_bytes as u32,
                    hStream: work.raw_stream(),
                    attrs: attributes.as_mut_ptr(),
                    numAttrs: attributes.len() as u32,
                };
                let (function, list) = (self.as_raw(), arguments.as_mut_ptr());
                // SAFETY: as in `launch`, and the caller vouches for the attributes.
                unsafe {
                    call!(sys::hipDrvLaunchKernelEx(
                        &raw const raw,
                        function,
                        list,
                        null_mut()
                    ))
                }
            });
        launched.map_err(|error| self.explain(error))
    }

    /// As [`Self::launch`], and has the device record two events at the kernel's start and end.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub(super) unsafe fn launch_between(
        &self,
        work: &mut Submission<'_>,
        config: &LaunchConfig,
        arguments: &mut [*mut c_void],
        [start, stop]: [sys::hipEvent_t; 2],
    ) -> Result<()> {
        let launched = self
            .check_and_declare(work, config, arguments.len())
            .and_then(|()| {
                if config.cooperative || config.is_empty() {
                    let message = "an empty or cooperative launch cannot be timed";
                    return Err(Error::new(ErrorKind::InvalidArgument, message));
                }
                let (raw, stream, list) =
                    (self.as_raw(), work.raw_stream(), arguments.as_mut_ptr());
                let [x, y, z] = [0, 1, 2].map(|axis| config.grid[axis] * config.block[axis]);
                let ([i, j, k], shared, extra) = (config.block, config.shared_bytes, null_mut());
                // SAFETY: as in `launch`. This grid counts threads.
                unsafe {
                    call!(sys::hipExtModuleLaunchKernel(
                        raw, x, y, z, i, j, k, shared, stream, list, extra, start, stop, 0
                    ))
                }
            });
        launched.map_err(|error| self.explain(error))
    }

    #[cold]
    fn explain(&self, error: Error) -> Error {
        error.context(format_args!("launching {}", self.name))
    }

    /// Checks a launch, and declares that it uses the module.
    #[inline]
    fn check_and_declare(
        &self,
        work: &mut Submission<'_>,
        config: &LaunchConfig,
        arguments: usize,
    ) -> Result<()> {
        let expected = self.parameters.as_ref().map_or(arguments, |it| it.len());
        if arguments != expected {
            let message = format_args!("it takes {expected} arguments, not {arguments}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let tracker = &self.module.0.tracker;
        tracker.check_reachable(work.queue().device)?;
        config.check(tracker.device.properties(), &self.attributes)?;
        if config.cooperative {
            self.check_cooperative(config)?;
        }
        work.declare(tracker, &Access::whole(Mode::Read))
    }

    fn check_cooperative(&self, config: &LaunchConfig) -> Result<()> {
        refuse_during_capture("a cooperative launch")?;
        let device = self.module.device();
        if !device.properties().cooperative_launch {
            let message = format_args!("{device} has no cooperative launches");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let each = self.active_blocks(config.block_size(), config.shared_bytes)?;
        let most = u128::from(each) * u128::from(device.properties().compute_units);
        let blocks: u128 = config.grid.into_iter().map(u128::from).product();
        if blocks > most {
            let message = format_args!(
                "a cooperative grid of {blocks} blocks is past the limit of {most} that run at once"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(())
    }
}

impl fmt::Debug for RawFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters().iter().map(ToString::to_string).collect();
        write!(f, "{}({})", self.name, parameters.join(", "))
    }
}
