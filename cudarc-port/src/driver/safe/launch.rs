//! Launching kernels.

use std::ffi::c_void;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::pointer::Region;
use super::{Allocation, CudaEvent, CudaFunction, CudaStream, DeviceRepr, View, ViewMut};
use crate::driver::result::Result;
use crate::driver::sys::{CUdeviceptr, CUevent_flags};
use crate::status::WithStatus;
use crate::status::invalid;

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct LaunchConfig {
    /// The blocks along each axis.
    pub grid_dim: (u32, u32, u32),
    /// The threads of a block along each axis.
    pub block_dim: (u32, u32, u32),
    /// The size of each block's `extern __shared__` array.
    pub shared_mem_bytes: u32,
}

impl LaunchConfig {
    /// At least `n` threads along x, in blocks of 1024.
    pub fn for_num_elems(n: u32) -> Self {
        Self {
            grid_dim: (n.div_ceil(1024), 1, 1),
            block_dim: (1024, 1, 1),
            shared_mem_bytes: 0,
        }
    }

    fn to_hip(self) -> hip::kernel::LaunchConfig {
        hip::kernel::LaunchConfig::new(self.grid_dim, self.block_dim)
            .shared_memory(self.shared_mem_bytes as usize)
    }
}

#[derive(Debug)]
enum Argument<'a> {
    Value {
        start: *const c_void,
        size: usize,
        borrow: PhantomData<&'a ()>,
    },
    Memory {
        region: Region<'a>,
        address: CUdeviceptr,
        writes: bool,
    },
}

impl Argument<'_> {
    /// Where the kernel's argument is, and its size.
    fn value(&self) -> (*const c_void, usize) {
        match self {
            Self::Value { start, size, .. } => (*start, *size),
            Self::Memory { address, .. } => {
                (std::ptr::from_ref(address).cast(), size_of_val(address))
            }
        }
    }
}

/// A kernel and its arguments so far, from [`CudaStream::launch_builder`].
#[derive(Debug)]
pub struct LaunchArgs<'a> {
    stream: &'a CudaStream,
    function: &'a CudaFunction,
    // A `Vec`, whose destructor lets the borrows end before the builder does.
    arguments: Vec<Argument<'a>>,
    timed: Option<CUevent_flags>,
}

impl CudaStream {
    /// Starts a launch of `function` on this stream.
    pub fn launch_builder<'a>(&'a self, function: &'a CudaFunction) -> LaunchArgs<'a> {
        let arguments = Vec::with_capacity(function.as_hip().parameters().len());
        LaunchArgs {
            stream: self,
            function,
            arguments,
            timed: None,
        }
    }
}

/// Something that takes a `T` as a kernel's next argument.
///
/// # Safety
/// The argument stays valid until the launch.
pub unsafe trait PushKernelArg<T> {
    /// Adds an argument. The kernel may write only the slices that are borrowed mutably.
    fn arg(&mut self, arg: T) -> &mut Self;
}

// SAFETY: the builder keeps the borrow.
unsafe impl<'a, 'b: 'a, T: DeviceRepr> PushKernelArg<&'b T> for LaunchArgs<'a> {
    fn arg(&mut self, value: &'b T) -> &mut Self {
        let start = std::ptr::from_ref(value).cast();
        self.arguments.push(Argument::Value {
            start,
            size: size_of::<T>(),
            borrow: PhantomData,
        });
        self
    }
}

macro_rules! memory {
    ($($type:ty: $view:expr, $writes:literal;)*) => {$(
        // SAFETY: the builder keeps the borrow.
        unsafe impl<'a, 'b: 'a, T, K> PushKernelArg<$type> for LaunchArgs<'a> {
            fn arg(&mut self, slice: $type) -> &mut Self {
                let View::<T, K> { region, .. } = $view(&*slice);
                let address = region.address();
                self.arguments.push(Argument::Memory { region, address, writes: $writes });
                self
            }
        }
    )*};
}

memory! {
    &'b Allocation<T, K>: Allocation::as_view, false;
    &'b mut Allocation<T, K>: Allocation::as_view, true;
    &'b View<'_, T, K>: Clone::clone, false;
    &'b ViewMut<'_, T, K>: ViewMut::as_view, false;
    &'b mut ViewMut<'_, T, K>: ViewMut::as_view, true;
}

impl LaunchArgs<'_> {
    /// Has each launch return events from before and after the kernel.
    pub fn record_kernel_launch(&mut self, flags: CUevent_flags) -> &mut Self {
        self.timed = Some(flags);
        self
    }

    /// Queues the kernel, after the work that conflicts with its slices. It is an error if an
    /// argument is missing or smaller than its parameter, or `config` is past the limits.
    ///
    /// # Safety
    /// The arguments are of the parameters' types. With these and `config`, the kernel has no
    /// undefined behaviour, stays within its slices, and writes only the mutable ones.
    pub unsafe fn launch(
        &mut self,
        config: LaunchConfig,
    ) -> Result<Option<(CudaEvent, CudaEvent)>> {
        // SAFETY: the caller's promise.
        unsafe { self.queue(&config.to_hip()) }
    }

    /// As [`Self::launch`], with all blocks running at once.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn launch_cooperative(
        &mut self,
        config: LaunchConfig,
    ) -> Result<Option<(CudaEvent, CudaEvent)>> {
        // SAFETY: the caller's promise.
        unsafe { self.queue(&config.to_hip().cooperative()) }
    }

    fn declare(&self) -> Result<hip::interop::Submission<'_>> {
        let mut work = self.stream.checked()?.submit().status()?;
        for argument in &self.arguments {
            if let Argument::Memory { region, writes, .. } = argument {
                region.check_stream(self.stream)?;
                region.declare(&mut work, *writes).status()?;
            }
        }
        Ok(work)
    }

    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn queue(
        &self,
        config: &hip::kernel::LaunchConfig,
    ) -> Result<Option<(CudaEvent, CudaEvent)>> {
        let function = self.function.as_hip();
        let mut values = SmallVec::<[*mut c_void; 16]>::new();
        // CUDA ignores surplus arguments, and the surplus bytes of one.
        for (argument, parameter) in self.arguments.iter().zip(function.parameters()) {
            let ((start, size), number) = (argument.value(), values.len() + 1);
            if size < parameter.size {
                let message =
                    format_args!("argument {number} of {function:?} has only {size} bytes");
                return Err(invalid(message)).status();
            }
            values.push(start.cast_mut());
        }
        if !function.is_described() {
            values.extend(self.arguments.iter().map(|it| it.value().0.cast_mut()));
        }
        let record = || self.stream.record_event(self.timed);
        // The first event comes after the waits for other streams.
        let start = self
            .timed
            .map(|_| self.declare().map(drop).and_then(|()| record()));
        let start = start.transpose()?;
        // SAFETY: the slices are declared, and the caller vouches for the rest.
        unsafe { function.launch(&mut self.declare()?, config, &mut values) }.status()?;
        start.map(|start| Ok((start, record()?))).transpose()
    }
}
