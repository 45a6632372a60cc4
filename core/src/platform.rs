//! The choice of what answers the ROCm C interface in this process.
//!
//! The first call into any library makes the choice, and it then holds for good:
//!
//! 1. the platform given to [`select`], or else the one that `ROCM_RS_PLATFORM` names;
//! 2. `amd`, if it has a device;
//! 3. `nvidia`, if it is built in and has a device;
//! 4. `cpu`, if it is built in and the program called [`allow_cpu_fallback`];
//! 5. `amd`, whose errors then say what is missing.

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fmt};

use crate::{Error, ErrorKind, Export, Function, Library, Result, Symbol, amd};

const VARIABLE: &str = "ROCM_RS_PLATFORM";

/// Tells a platform that checks accesses how many bytes at the start of an allocation the program
/// may use from now on. A caching allocator calls it when a buffer takes or leaves a block, which
/// HIP's own interface has no way to say. Other platforms lack it.
#[doc(hidden)]
pub static BYTES_IN_USE: Function<unsafe extern "C" fn(*mut c_void, usize)> =
    // SAFETY: only `Function::export` can supply this name, and it checks the signature.
    unsafe { Function::new(Library::Hip, "rocmRsBytesInUse", None) };

/// What answers the ROCm C interface. There is one per process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Platform {
    /// The installed ROCm libraries.
    Amd,
    /// A checking device that runs on the host.
    Cpu,
    /// CUDA's libraries.
    Nvidia,
}

impl Platform {
    fn name(self) -> &'static str {
        match self {
            Self::Amd => "amd",
            Self::Cpu => "cpu",
            Self::Nvidia => "nvidia",
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Platform {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Amd, Self::Cpu, Self::Nvidia]
            .into_iter()
            .find(|platform| platform.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                unavailable(format!("there is no platform named {name:?}"))
                    .with_hint("the platforms are amd, cpu and nvidia")
            })
    }
}

/// A stand-in platform.
#[derive(Debug)]
pub struct Provider {
    platform: Platform,
    probe: fn() -> Result<()>,
    exports: fn(Library) -> Result<Vec<Export>>,
}

impl Provider {
    /// Describes a stand-in: `probe` says whether this machine can run it, and `exports` gives
    /// its functions for one library.
    ///
    /// # Safety
    /// Each export belongs to the library asked for and keeps that C function's contract.
    pub const unsafe fn new(
        platform: Platform,
        probe: fn() -> Result<()>,
        exports: fn(Library) -> Result<Vec<Export>>,
    ) -> Self {
        Self {
            platform,
            probe,
            exports,
        }
    }
}

/// The platform that this process runs on, and why.
#[derive(Debug)]
pub struct Choice {
    stand_in: Option<&'static Provider>,
    reason: String,
}

impl Choice {
    /// The platform.
    pub fn platform(&self) -> Platform {
        self.stand_in
            .map_or(Platform::Amd, |provider| provider.platform)
    }

    /// Why it was chosen, as a clause that can follow "because".
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// What the program has said before the choice is made.
struct Options {
    providers: Vec<&'static Provider>,
    selected: Option<Platform>,
    cpu_fallback: bool,
}

static CHOICE: OnceLock<Choice> = OnceLock::new();

fn options() -> MutexGuard<'static, Options> {
    static OPTIONS: Mutex<Options> = Mutex::new(Options {
        providers: Vec::new(),
        selected: None,
        cpu_fallback: false,
    });
    OPTIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Options {
    fn provider(&self, platform: Platform) -> Option<&'static Provider> {
        self.providers
            .iter()
            .copied()
            .find(|provider| provider.platform == platform)
    }

    fn choose(&self) -> Result<Choice> {
        if let Some(platform) = self.selected {
            return self.named(platform, "the program selected it".into());
        }
        match env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
            Some(name) => {
                let platform = Platform::from_str(&name.to_string_lossy())
                    .map_err(|error| error.context(VARIABLE))?;
                self.named(platform, format!("{VARIABLE} names it"))
            }
            None => Ok(self.best()),
        }
    }

    fn named(&self, platform: Platform, reason: String) -> Result<Choice> {
        if platform == Platform::Amd {
            return Ok(Choice {
                stand_in: None,
                reason,
            });
        }
        let attempt = format!("cannot use the {platform} platform, though {reason}");
        let provider = self.provider(platform).ok_or_else(|| {
            unavailable(format!("{attempt}: it is not built in")).with_hint(format!(
                "enable the `{platform}` feature of `rocm` or `rocm-hip`"
            ))
        })?;
        (provider.probe)().map_err(|error| {
            error
                .context(attempt)
                .with_kind(ErrorKind::PlatformUnavailable)
        })?;
        Ok(Choice {
            stand_in: Some(provider),
            reason,
        })
    }

    fn best(&self) -> Choice {
        let amd = |reason: &str| Choice {
            stand_in: None,
            reason: reason.into(),
        };
        let nvidia = self.provider(Platform::Nvidia);
        let cpu = self.provider(Platform::Cpu).filter(|_| self.cpu_fallback);
        if nvidia.is_none() && cpu.is_none() {
            return amd("it is the default");
        }
        let Err(no_amd) = amd::probe() else {
            return amd("it has a device");
        };
        let summary = no_amd.message().lines().next().unwrap_or_default();
        let usable = |provider: &&Provider| (provider.probe)().is_ok();
        let (stand_in, why) = if let Some(nvidia) = nvidia.filter(usable) {
            (nvidia, "there is an NVIDIA GPU")
        } else if let Some(cpu) = cpu.filter(usable) {
            (cpu, "the program allows the CPU device")
        } else {
            return amd("it is the default, and no other platform has a device");
        };
        Choice {
            stand_in: Some(stand_in),
            reason: format!("{why} and no AMD GPU is usable ({summary})"),
        }
    }
}

fn unavailable(message: String) -> Error {
    Error::new(ErrorKind::PlatformUnavailable, message)
}

/// Makes a stand-in available for choosing. A second one for the same platform is ignored.
///
/// `hip` does this for the platforms that its features build in.
pub fn register(provider: &'static Provider) {
    let mut options = options();
    if options.provider(provider.platform).is_none() {
        options.providers.push(provider);
    }
}

/// Names the platform, whatever `ROCM_RS_PLATFORM` says. If it is absent, its first use fails.
///
/// # Errors
/// If the process already runs on another platform.
pub fn select(platform: Platform) -> Result<()> {
    let mut options = options();
    if let Some(chosen) = CHOICE.get().map(Choice::platform)
        && chosen != platform
    {
        let message = format!("cannot select {platform}: this process already runs on {chosen}");
        return Err(unavailable(message).with_hint("select the platform before any other call"));
    }
    options.selected = Some(platform);
    Ok(())
}

/// Lets the program run on the CPU device when no platform is named and there is no GPU.
///
/// It has no effect once the choice is made, or without the `cpu` feature.
pub fn allow_cpu_fallback() {
    options().cpu_fallback = true;
}

/// This process's platform, chosen now among those registered if it is not chosen yet.
///
/// # Errors
/// If the named platform is unknown, not built in, or absent. The next call tries again.
pub fn current() -> Result<&'static Choice> {
    if let Some(choice) = CHOICE.get() {
        return Ok(choice);
    }
    // The lock keeps `select` from succeeding while another thread is choosing.
    let options = options();
    if let Some(choice) = CHOICE.get() {
        return Ok(choice);
    }
    let choice = options.choose()?;
    Ok(CHOICE.get_or_init(|| choice))
}

/// The file that serves `library`, or `None` on a stand-in platform.
///
/// # Errors
/// If the library is missing.
pub fn library_path(library: Library) -> Result<Option<PathBuf>> {
    Ok(match current()?.stand_in {
        Some(_) => None,
        None => Some(library.locate()?.path().to_owned()),
    })
}

/// Says why the platform offers no device, and what to do.
#[doc(hidden)]
pub fn explain_no_device() -> Error {
    let no_device = |message: &str| Error::new(ErrorKind::NoDevice, message);
    match current().map(Choice::platform) {
        Err(error) => error,
        Ok(Platform::Amd) => amd::load(Library::Hip)
            .err()
            .unwrap_or_else(amd::explain_no_device),
        Ok(Platform::Cpu) => no_device("the CPU device poses as a machine with no GPU")
            .with_hint("let it pose as at least one device"),
        Ok(Platform::Nvidia) => match env::var_os("CUDA_VISIBLE_DEVICES") {
            Some(value) => no_device(&format!("CUDA_VISIBLE_DEVICES={value:?} hides every GPU"))
                .with_hint("unset it, or list a GPU that exists"),
            None => {
                no_device("CUDA finds no NVIDIA GPU").with_hint("check that nvidia-smi lists one")
            }
        },
    }
}

pub(crate) fn resolve(symbol: &Symbol) -> Result<NonNull<c_void>> {
    let Some(provider) = current()?.stand_in else {
        return amd::resolve(symbol);
    };
    let (library, name) = (symbol.library(), symbol.name());
    (provider.exports)(library)?
        .iter()
        .find(|export| export.name == name)
        .and_then(|export| NonNull::new(export.address as *mut c_void))
        .ok_or_else(|| {
            let platform = provider.platform;
            let message = format!("the {platform} platform does not offer {library}'s {name}");
            Error::new(ErrorKind::Unsupported, message).with_hint("it needs the amd platform")
        })
}
