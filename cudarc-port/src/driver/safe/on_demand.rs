//! A module whose kernels are compiled as they are asked for.

use std::collections::HashMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use cuda_dialect::{Source, Split};
use hip::Device;
use hip::kernel::{Module, RawFunction};

use crate::nvrtc::dialect;

/// A file from a build script, on one device.
#[derive(Debug)]
pub(super) struct OnDemand {
    device: Device,
    split: Split,
    whole: OnceLock<Module>,
    /// Programs ask for a kernel before each launch.
    known: RwLock<HashMap<String, RawFunction>>,
}

impl OnDemand {
    pub(super) fn new(device: Device, source: Source) -> Self {
        Self {
            device,
            split: Split::new(source),
            whole: OnceLock::new(),
            known: RwLock::default(),
        }
    }

    fn load(&self, source: &Source) -> hip::Result<Module> {
        let code = dialect::compile(source, None, &self.device.properties().target)?;
        // SAFETY: it is the compiler's output, and the crate's page says that its code is trusted.
        unsafe { Module::load(&self.device, &code) }
    }

    /// The module with all of the kernels, and the variables.
    pub(super) fn whole(&self) -> hip::Result<&Module> {
        if let Some(module) = self.whole.get() {
            return Ok(module);
        }
        let module = self.load(self.split.whole())?;
        Ok(self.whole.get_or_init(|| module))
    }

    pub(super) fn function(&self, name: &str) -> hip::Result<RawFunction> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = known.get(name) {
            return Ok(function.clone());
        }
        drop(known);
        let part = self.split.only(name);
        let function = match part.and_then(|it| self.load(&it).ok()?.raw_function(name).ok()) {
            Some(function) => function,
            None => self.whole()?.raw_function(name)?,
        };
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        Ok(known.entry(name.to_owned()).or_insert(function).clone())
    }
}
