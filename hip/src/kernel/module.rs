//! Code that is loaded on a device.

use std::fmt;

use hip_sys as sys;

use super::{CodeObject, Function, Global, RawFunction, Signature, c_string};
use crate::installed::is_about_missing_kernels;
use crate::queue::deferred;
use crate::runtime::{explain_missing_kernels, output};
use crate::work::{Object, Resource};
use crate::{Device, Element, Error, ErrorKind, Result, call};

/// How many kernels an error lists.
const LISTED: usize = 12;

pub(super) struct Loaded {
    handle: Object<sys::ihipModule_t>,
    /// The code stays alive, because HIP may read the image after loading it.
    code: CodeObject,
    /// The index of the loaded image in `code`.
    image: usize,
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
        deferred::limit_queue()?;
        device.make_current()?;
        let (ranked, mut refusal) = (code.ranked_for(device), None);
        // Images that seem unfit are tried too, because a later or patched HIP may accept more
        // targets than we know of.
        for &(fit, image) in &ranked {
            let start = code.as_bytes()[code.image(image).range.clone()].as_ptr();
            // SAFETY: the image is whole and outlives the module; the rest is the caller's promise.
            let loaded = unsafe {
                let load = |out| call!(sys::hipModuleLoadData(out, start.cast()));
                Object::new(load, &sys::hipModuleUnload)
            };
            match loaded {
                Ok(handle) => {
                    let code = code.clone();
                    let loaded = Loaded {
                        handle,
                        code,
                        image,
                    };
                    return Ok(Self(Resource::new(device, loaded)));
                }
                Err(error) => {
                    let is_fatal =
                        error.is_device_fault() || error.kind() == ErrorKind::OutOfMemory;
                    if is_fatal || fit.is_certain() {
                        return Err(error.context(format_args!("loading a module on {device}")));
                    }
                    refusal.get_or_insert(error);
                }
            }
        }
        let error = refusal.expect("a code object has an image");
        if code.targets().next().is_none() && !is_about_missing_kernels(&error) {
            return Err(error.context(format_args!("loading a module on {device}")));
        }
        let targets = Vec::from_iter(code.targets().map(|target| format!(" for {target}")));
        let cause = format_args!("the code{} cannot run on {device}", targets.join(","));
        let advice = format!("compile it for {}", device.properties().target);
        Err(explain_missing_kernels(error.context(cause), &advice))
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
        self.0.handle.as_raw()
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
        let (symbol, kernels) = (self.symbol(name), &self.code().image(self.0.image).kernels);
        let kernel = kernels
            .iter()
            .flatten()
            .find(|kernel| kernel.name == symbol);
        let symbol = c_string(symbol, "the kernel's name")?;
        let (module, symbol) = (self.as_raw(), symbol.as_ptr());
        self.device().make_current()?;
        // SAFETY: the module and the string are alive, and the call writes its one output.
        let found = unsafe { output(|out| call!(sys::hipModuleGetFunction(out, module, symbol))) };
        let not_found = i64::from(sys::hipError_t::hipErrorNotFound.0);
        if (found.as_ref().err().and_then(Error::vendor_status))
            .is_some_and(|it| it.code == not_found)
        {
            let listing = kernels.as_ref().map_or_else(String::new, |kernels| {
                let known = Vec::from_iter(kernels.iter().take(LISTED).map(|it| &it.name));
                format!("; the module's {} include {known:?}", kernels.len())
            });
            let message = format_args!("no kernel is named {name:?}{listing}");
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("declare it extern \"C\", or give its name to Compiler::name"));
        }
        let parameters = kernel.map(|kernel| &*kernel.parameters);
        found
            .and_then(|raw| RawFunction::new(self, raw, name, parameters))
            .map_err(|error| error.context(format_args!("loading the kernel {name}")))
    }

    /// The `__device__` or `__constant__` variable with this symbol or name expression, as
    /// elements of `T`.
    ///
    /// # Errors
    /// If there is no such variable, or it is not a whole number of aligned `T`.
    #[doc(alias = "hipModuleGetGlobal")]
    pub fn global<T: Element>(&self, name: &str) -> Result<Global<T>> {
        // HIP 7.2 finds a kernel's descriptor as a variable, and then aborts.
        if name.ends_with(".kd") {
            let message = format_args!("{name:?} is a kernel's descriptor, not a variable");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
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
