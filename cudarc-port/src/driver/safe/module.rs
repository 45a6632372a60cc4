//! Loaded code, and its kernels.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use hip::interop::{alias, output};
use hip::kernel::{Module, RawFunction};
use hip::{Buffer, ErrorKind, call};

use super::{CudaContext, CudaStream, CudaViewMut};
use crate::driver::result::{DriverError, Result};
use crate::driver::sys::{self, CUfunction_attribute as Attribute, CUoccupancy_flags, CUresult};
use crate::lock;
use crate::status::Status;
use crate::status::WithStatus;
use crate::status::{invalid, size};

/// Kernels and their variables, on one device.
#[derive(Debug)]
pub struct CudaModule {
    code: Code,
    /// The variables that have been lent. An entry stays, at its address, until the drop.
    globals: Mutex<BTreeMap<String, Arc<Buffer<u8>>>>,
}

#[derive(Debug)]
enum Code {
    Loaded(Module),
    #[cfg(feature = "nvrtc")]
    OnDemand(Box<super::on_demand::OnDemand>),
}

#[cfg(feature = "nvrtc")]
impl CudaContext {
    /// Loads code, which it first compiles if that is not for this device yet. Real PTX is an
    /// error. A binary is trusted.
    ///
    /// What a build script made with `cudaforge` is compiled kernel by kernel, in
    /// [`CudaModule::load_function`].
    pub fn load_module(self: &Arc<Self>, ptx: crate::nvrtc::Ptx) -> Result<Arc<CudaModule>> {
        self.check_err()?;
        if ptx.is_source() {
            super::small::HAS_COMPILER.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        if let Some(source) = ptx.built_source() {
            let module = super::on_demand::OnDemand::new(self.as_hip(), source);
            return Ok(CudaModule::new(Code::OnDemand(module.into())));
        }
        let code = ptx
            .code_for(&self.as_hip())
            .map_err(|error| match error.kind() {
                ErrorKind::Unsupported => DriverError::new(CUresult::CUDA_ERROR_INVALID_PTX, error),
                ErrorKind::InvalidArgument => {
                    DriverError::new(CUresult::CUDA_ERROR_INVALID_IMAGE, error)
                }
                _ => DriverError::of(error),
            })?;
        // SAFETY: its format and target are checked, and the crate's page says that the rest is
        // trusted.
        Ok(CudaModule::from_hip(
            unsafe { Module::load(&self.as_hip(), &code) }.status()?,
        ))
    }
}

fn not_found(error: hip::Error) -> DriverError {
    match error.kind() {
        ErrorKind::InvalidArgument => DriverError::new(CUresult::CUDA_ERROR_NOT_FOUND, error),
        _ => DriverError::of(error),
    }
}

impl CudaModule {
    fn new(code: Code) -> Arc<Self> {
        Arc::new(Self {
            code,
            globals: Mutex::default(),
        })
    }

    /// The same code as a module of the `hip` crate.
    pub fn from_hip(module: Module) -> Arc<Self> {
        Self::new(Code::Loaded(module))
    }

    pub(super) fn whole(&self) -> hip::Result<&Module> {
        match &self.code {
            Code::Loaded(module) => Ok(module),
            #[cfg(feature = "nvrtc")]
            Code::OnDemand(module) => module.whole(),
        }
    }

    /// The same code in the `hip` crate, where a kernel's signature is checked.
    ///
    /// # Panics
    /// If it is a source from `cudaforge` that does not compile.
    pub fn as_hip(&self) -> &Module {
        self.whole().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The kernel with this symbol.
    pub fn load_function(self: &Arc<Self>, name: &str) -> Result<CudaFunction> {
        let hint = |error: hip::Error| match error.kind() {
            ErrorKind::InvalidArgument => error.with_hint("declare the kernel extern \"C\""),
            _ => error,
        };
        let function = match &self.code {
            Code::Loaded(module) => module.raw_function(name),
            #[cfg(feature = "nvrtc")]
            Code::OnDemand(module) => module.function(name),
        };
        function.map(CudaFunction).map_err(hint).map_err(not_found)
    }

    /// The bytes of a `__device__` or `__constant__` variable. `stream` waits for the module's
    /// launches so far, and later launches wait for work that writes the view. Work on several
    /// views of one variable is ordered, and a copy between parts that overlap is an error.
    pub fn get_global<'a>(
        self: &'a Arc<Self>,
        name: &str,
        stream: &'a Arc<CudaStream>,
    ) -> Result<CudaViewMut<'a, u8>> {
        let mut global = self
            .whole()
            .status()?
            .global::<u8>(name)
            .map_err(not_found)?;
        // SAFETY: all views of the variable share one ordering state, and hold bytes that the host
        // has no reference to. Only a kernel gives them a meaning, and its launch is unsafe.
        let bytes = unsafe { alias(global.as_slice_mut(stream.checked()?).status()?.into()) };
        let mut globals = lock(&self.globals);
        let kept = globals
            .entry(name.to_owned())
            .or_insert_with(|| Arc::new(bytes));
        // SAFETY: the entry lives as long as the module.
        let kept: &'a Buffer<u8> = unsafe { &*Arc::as_ptr(kept) };
        Ok(stream.view_from_hip(kept).into_mut())
    }
}

/// A kernel. It keeps its module loaded.
#[derive(Clone, Debug)]
pub struct CudaFunction(RawFunction);

macro_rules! attributes {
    ($($method:ident: $attribute:ident,)*) => {$(
        #[doc = concat!("Its `", stringify!($attribute), "`.")]
        pub fn $method(&self) -> Result<i32> {
            self.get_attribute(Attribute::$attribute)
        }
    )*};
}

impl CudaFunction {
    /// The same kernel as one of the `hip` crate.
    pub fn from_hip(function: RawFunction) -> Self {
        Self(function)
    }

    /// The same kernel in the `hip` crate.
    pub fn as_hip(&self) -> &RawFunction {
        &self.0
    }

    /// The HIP function.
    pub fn cu_function(&self) -> sys::CUfunction {
        self.0.as_raw()
    }

    /// One of its attributes, as HIP reports it.
    pub fn get_attribute(&self, attribute: Attribute) -> Result<i32> {
        if attribute == Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES {
            return Ok(self.0.attributes().max_dynamic_shared_memory as i32);
        }
        self.0.module().device().make_current().status()?;
        let (which, raw) = (
            hip::sys::hipFunction_attribute(attribute as _),
            self.0.as_raw(),
        );
        // SAFETY: the function is alive, and on success the call has written its one output.
        unsafe { output(|out| call!(hip::sys::hipFuncGetAttribute(out, which, raw))) }.status()
    }

    attributes! {
        num_regs: CU_FUNC_ATTRIBUTE_NUM_REGS,
        shared_size_bytes: CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        const_size_bytes: CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
        local_size_bytes: CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        max_threads_per_block: CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        ptx_version: CU_FUNC_ATTRIBUTE_PTX_VERSION,
        binary_version: CU_FUNC_ATTRIBUTE_BINARY_VERSION,
    }

    /// Checks a requested limit on dynamic shared memory. A kernel can use all of it without one.
    /// The carve-out is a hint, which is ignored.
    pub fn set_attribute(&self, attribute: Attribute, value: i32) -> Result {
        let most = self.0.attributes().max_dynamic_shared_memory;
        let why = match attribute {
            Attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => return Ok(()),
            Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                if size(value, "the dynamic shared memory").status()? <= most {
                    return Ok(());
                }
                format!(
                    "{} can have {most} bytes of dynamic shared memory, not {value}",
                    self.0.name()
                )
            }
            _ => format!("{attribute:?} cannot be set"),
        };
        Err(invalid(why)).status()
    }

    /// A hint, which is ignored.
    pub fn set_function_cache_config(&self, _config: sys::CUfunc_cache) -> Result {
        Ok(())
    }

    /// How many such blocks run at once on one compute unit.
    pub fn occupancy_max_active_blocks_per_multiprocessor(
        &self,
        block_size: u32,
        dynamic_smem_size: usize,
        _flags: Option<CUoccupancy_flags>,
    ) -> Result<u32> {
        self.0.active_blocks(block_size, dynamic_smem_size).status()
    }

    /// The most dynamic shared memory with which `num_blocks` run at once on one compute unit.
    pub fn occupancy_available_dynamic_smem_per_block(
        &self,
        num_blocks: u32,
        block_size: u32,
    ) -> Result<usize> {
        let (mut low, mut high) = (0, self.0.attributes().max_dynamic_shared_memory);
        while low < high {
            let middle = (low + high).div_ceil(2);
            match self.0.active_blocks(block_size, middle).status()? >= num_blocks {
                true => low = middle,
                false => high = middle - 1,
            }
        }
        Ok(low)
    }

    /// The smallest grid that fills the device, and the block size that keeps most threads
    /// running. As in CUDA, a block's shared memory is what `smem_of` says, and a limit of 0 is
    /// none.
    pub fn occupancy_max_potential_block_size(
        &self,
        smem_of: extern "C" fn(block_size: c_int) -> usize,
        _dynamic_smem_size: usize,
        block_size_limit: u32,
        _flags: Option<CUoccupancy_flags>,
    ) -> Result<(u32, u32)> {
        let (device, limits) = (self.0.module().device().properties(), self.0.attributes());
        let most = match block_size_limit {
            0 => limits.max_threads_per_block,
            limit => limit.min(limits.max_threads_per_block),
        };
        let (mut blocks, mut threads) = (0, 0);
        for waves in (1..=most.div_ceil(device.wave_size)).rev() {
            let size = most.min(waves * device.wave_size);
            let shared = smem_of(size.cast_signed());
            if shared <= limits.max_dynamic_shared_memory {
                let active = self.0.active_blocks(size, shared).status()?;
                if active * size > blocks * threads {
                    (blocks, threads) = (active, size);
                }
            }
        }
        Ok((blocks * device.compute_units, threads))
    }
}
