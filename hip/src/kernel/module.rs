//! Code that is loaded on a device.

use std::fmt;

use hip_sys as sys;

use super::{CodeObject, Function, Global, RawFunction, Signature, c_string};
use crate::interop::{Handle, Resource, output};
use crate::order::reaper;
use crate::{Device, Element, Error, ErrorKind, Result, call};

/// How many kernels an error lists.
const LISTED: usize = 12;

pub(super) struct Loaded {
    handle: Handle<sys::ihipModule_t>,
    /// HIP may go on reading the image.
    code: CodeObject,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and its `Resource` has waited for the work that uses it.
        let _ = unsafe { call!(sys::hipModuleUnload(self.handle.get())) };
    }
}

/// Kernels and their global variables, on one device.
///
/// It is unloaded after its last clone, function, global, launch and graph are gone.
#[derive(Clone)]
#[doc(alias = "hipModule_t")]
pub struct Module(pub(super) Resource<Loaded>);

impl Module {
    /// Loads the part of `code` that suits `device`. It may be called during graph capture.
    ///
    /// # Errors
    /// [`ErrorKind::MissingKernels`] if `code` has nothing for this device.
    ///
    /// # Safety
    /// `code` is a compiler's unaltered output, since the runtime trusts all of it, and any
    /// initialiser or finaliser in it is sound to run.
    #[doc(alias = "hipModuleLoadData", alias = "hipModuleLoad")]
    pub unsafe fn load(device: &Device, code: &CodeObject) -> Result<Self> {
        let image = code.as_bytes()[code.image_for(device)?.range.clone()].as_ptr();
        reaper::make_room()?;
        device.make_current()?;
        // SAFETY: the image is whole and outlives the module; the rest is the caller's promise.
        let handle = unsafe { output(|out| call!(sys::hipModuleLoadData(out, image.cast()))) }
            .map_err(|error| error.context(format_args!("loading a module on {device}")))?;
        let loaded = Loaded {
            handle: Handle::new(handle),
            code: code.clone(),
        };
        Ok(Self(Resource::new(device, loaded)))
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        self.0.device()
    }

    /// The code that it was loaded from.
    pub fn code(&self) -> &CodeObject {
        &self.0.code
    }

    /// The HIP module, valid while a clone lives.
    pub fn as_raw(&self) -> sys::hipModule_t {
        self.0.handle.get()
    }

    fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        self.code().lowered_name(name).unwrap_or(name)
    }

    /// The kernel with this symbol or [name expression](super::Compiler::name), to be called
    /// with the signature `S`.
    ///
    /// # Errors
    /// If there is no such kernel, or its parameters differ from `S` in number, in size, or in
    /// which of them are pointers.
    #[doc(alias = "hipModuleGetFunction")]
    pub fn function<S: Signature>(&self, name: &str) -> Result<Function<S>> {
        Function::new(self.raw_function(name)?)
    }

    /// As [`Self::function`], for a signature that is known only at run time.
    ///
    /// # Errors
    /// If there is no such kernel.
    pub fn raw_function(&self, name: &str) -> Result<RawFunction> {
        let (device, symbol) = (self.device(), self.symbol(name));
        let kernels = &self.code().image_for(&device)?.kernels;
        let Some(kernel) = kernels.iter().find(|kernel| kernel.name == symbol) else {
            let known: Vec<_> = kernels.iter().take(LISTED).map(|k| &k.name).collect();
            let count = kernels.len();
            let message =
                format_args!("no kernel is named {name:?}; the module's {count} include {known:?}");
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("declare it extern \"C\", or give its name to Compiler::name"));
        };
        let symbol = c_string(symbol, "the kernel's name")?;
        let (module, symbol) = (self.as_raw(), symbol.as_ptr());
        device.make_current()?;
        // SAFETY: the module and the string are alive, and the call writes its one output.
        unsafe { output(|out| call!(sys::hipModuleGetFunction(out, module, symbol))) }
            .and_then(|raw| RawFunction::new(self, raw, name, &kernel.parameters))
            .map_err(|error| error.context(format_args!("loading the kernel {name}")))
    }

    /// The `__device__` or `__constant__` variable with this symbol or name expression, as
    /// elements of `T`.
    ///
    /// # Errors
    /// If there is no such variable, or it is not a whole number of aligned `T`.
    #[doc(alias = "hipModuleGetGlobal")]
    pub fn global<T: Element>(&self, name: &str) -> Result<Global<T>> {
        let symbol = c_string(self.symbol(name), "the variable's name")?;
        let (module, symbol) = (self.as_raw(), symbol.as_ptr());
        let (mut start, mut bytes) = (std::ptr::null_mut(), 0);
        self.device().make_current()?;
        let (start_out, bytes_out) = (&raw mut start, &raw mut bytes);
        // SAFETY: the module, the string and both outputs are alive.
        unsafe {
            call!(sys::hipModuleGetGlobal(
                start_out, bytes_out, module, symbol
            ))
        }
        .and_then(|()| Global::new(self, start.cast(), bytes))
        .map_err(|error| error.context(format_args!("finding the global variable {name:?}")))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {}", self.code(), self.device())
    }
}
