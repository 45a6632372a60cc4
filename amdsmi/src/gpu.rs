//! Finding the GPUs.

use std::fmt;
use std::sync::{Mutex, OnceLock};

use rocm_core::Function;

use crate::layout::{Layout, Output};
use crate::sys::{self, amdsmi_processor_handle, amdsmi_status_t};
use crate::vendor::{call, invoke, list, lock, output, read};
use crate::{Error, ErrorKind, PciAddress, Result};

/// A GPU, or one compute partition of one.
///
/// AMD SMI sees every GPU whatever `HIP_VISIBLE_DEVICES` says, and in an order of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "amdsmi_processor_handle")]
pub struct Gpu {
    /// The handle's address. It stays valid, since AMD SMI is never shut down.
    handle: usize,
    address: PciAddress,
}

/// Starts AMD SMI once. It is never shut down, since in 26.0 that ends every other user's use too.
fn start() -> Result<()> {
    static STARTED: Mutex<bool> = Mutex::new(false);

    Layout::check_floor()?;
    let mut started = lock(&STARTED);
    if !*started {
        let flags = sys::amdsmi_init_flags_t::AMDSMI_INIT_AMD_GPUS.0.into();
        // SAFETY: it takes an integer only.
        unsafe { call!(amdsmi_init(flags)) }.map_err(|error| match error.kind() {
            ErrorKind::NoDevice => error.with_hint(NO_GPU_HINT),
            _ => error,
        })?;
        rocm_core::watch_exit();
        *started = true;
    }
    Ok(())
}

const NO_GPU_HINT: &str = "if there is one, load its driver with `sudo modprobe amdgpu`; \
                           a container needs `--device /dev/kfd --device /dev/dri`";

fn gpus() -> Result<&'static [Gpu]> {
    static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();

    if let Some(gpus) = GPUS.get() {
        return Ok(gpus);
    }
    start()?;
    let mut gpus = Vec::new();
    // SAFETY: it stores at most `count` handles.
    for socket in list(|count, out| unsafe { call!(amdsmi_get_socket_handles(count, out)) })? {
        // SAFETY: likewise, for a socket that AMD SMI has given.
        let handles =
            |count, out| unsafe { call!(amdsmi_get_processor_handles(socket, count, out)) };
        for handle in list(handles)? {
            // Another user in this process may have started AMD SMI with CPUs too.
            // SAFETY: it stores one 32-bit enumerator for a handle that AMD SMI has given.
            let kind =
                |out: *mut u32| unsafe { call!(amdsmi_get_processor_type(handle, out.cast())) };
            if output(kind)? != sys::amdsmi_processor_type_t::AMDSMI_PROCESSOR_TYPE_AMD_GPU.0 {
                continue;
            }
            // SAFETY: it stores one address, all of whose forms are the same 64 bits.
            let address = output(|out: *mut u64| unsafe {
                call!(amdsmi_get_gpu_device_bdf(handle, out.cast()))
            })?;
            gpus.push(Gpu {
                handle: handle.expose_provenance(),
                address: PciAddress::from_raw(address),
            });
        }
    }
    Ok(GPUS.get_or_init(|| gpus))
}

type Getter<T> = unsafe extern "C" fn(amdsmi_processor_handle, *mut T) -> amdsmi_status_t;

impl Gpu {
    /// Every GPU, in AMD SMI's order. The list is made once per process.
    ///
    /// # Errors
    /// If AMD SMI is missing or older than 26.0; [`ErrorKind::NoDevice`] if there is no
    /// GPU or no driver.
    #[doc(alias = "amdsmi_init", alias = "amdsmi_get_processor_handles")]
    pub fn all() -> Result<Vec<Self>> {
        match gpus()? {
            [] => {
                Err(Error::new(ErrorKind::NoDevice, "AMD SMI finds no AMD GPU")
                    .with_hint(NO_GPU_HINT))
            }
            gpus => Ok(gpus.to_vec()),
        }
    }

    /// The GPU at a PCI address.
    ///
    /// # Errors
    /// As for [`all`](Self::all), or if none is there.
    #[doc(alias = "amdsmi_get_processor_handle_from_bdf")]
    pub fn at(address: PciAddress) -> Result<Self> {
        let all = Self::all()?;
        let found = all.iter().find(|gpu| gpu.address == address);
        found.copied().ok_or_else(|| {
            let known = Vec::from_iter(all.iter().map(|gpu| gpu.address.to_string())).join(", ");
            let message = format_args!("there is no GPU at {address}: the GPUs are at {known}");
            Error::new(ErrorKind::NoDevice, message)
        })
    }

    /// The GPU that has this handle. The handle is only compared, so any value is safe.
    ///
    /// # Errors
    /// As for [`all`](Self::all), or if no GPU has it.
    pub fn from_raw(handle: amdsmi_processor_handle) -> Result<Self> {
        let found = gpus()?.iter().find(|gpu| gpu.handle == handle.addr());
        found.copied().ok_or_else(|| {
            let message = format_args!("{handle:?} is not the handle of a GPU");
            Error::new(ErrorKind::InvalidArgument, message)
        })
    }

    /// The handle. Do not call `amdsmi_shut_down` while this crate is in use.
    pub fn as_raw(&self) -> amdsmi_processor_handle {
        std::ptr::with_exposed_provenance_mut(self.handle)
    }

    /// Its PCI address. The partitions of one GPU differ in the function.
    #[doc(alias = "amdsmi_get_gpu_device_bdf")]
    pub fn pci_address(&self) -> PciAddress {
        self.address
    }

    /// Runs a call that fills in one value, which this GPU may not offer.
    pub(crate) fn read<T: Output>(
        &self,
        call: impl FnOnce(amdsmi_processor_handle, *mut T) -> Result<()>,
    ) -> Result<Option<T>> {
        read(|out| call(self.as_raw(), out)).map_err(|error| error.context(self))
    }

    /// Calls a function that takes nothing but this GPU.
    ///
    /// # Safety
    /// The function does nothing but fill in one `T`.
    pub(crate) unsafe fn get<T: Output>(&self, getter: &Function<Getter<T>>) -> Result<Option<T>> {
        // SAFETY: the handle is valid, and the rest is the caller's promise.
        self.read(|gpu, out| invoke(getter, |get| unsafe { get(gpu, out) }))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {}", self.address)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
