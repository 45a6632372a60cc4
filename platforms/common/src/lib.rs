//! What the `cpu` and `nvidia` platforms share: [`entries!`], hiprtc's C interface, and code
//! objects in AMD's form. A platform supplies the compiler, as a [`Backend`].
//!
//! This crate is an implementation detail of those two.
//!
//! ```
//! use stand_in::whole_blocks;
//!
//! assert_eq!(whole_blocks([512, 1, 1], [256, 1, 1]), Some([2, 1, 1]));
//! assert_eq!(whole_blocks([300, 1, 1], [256, 1, 1]), None);
//! ```

pub mod container;
mod entries;
mod interface;

pub use entries::Signature;
use hiprtc_sys::hiprtcResult;
pub use interface::exports;

/// What a program is asked to compile.
#[derive(Debug, Default)]
pub struct Request {
    /// The source text.
    pub source: String,
    /// What messages call it.
    pub file_name: String,
    /// The name and contents of each header.
    pub headers: Vec<(String, String)>,
    /// The name expressions.
    pub names: Vec<String>,
    /// The architecture that the options named, if any.
    pub target: Option<String>,
    /// The other options, with `-D X` and its kin joined into one.
    pub options: Vec<String>,
}

/// What a compilation gives.
#[derive(Debug)]
pub struct Output {
    /// A [`container`].
    pub code: Vec<u8>,
    /// The symbol of each name expression, in order.
    pub symbols: Vec<String>,
    /// The warnings.
    pub log: String,
}

/// A compiler.
pub trait Backend {
    /// Runs the `body` of the C function `name`.
    fn entry(name: &'static str, body: impl FnOnce() -> Result<(), hiprtcResult>) -> hiprtcResult {
        let _ = name;
        body().err().unwrap_or(hiprtcResult::HIPRTC_SUCCESS)
    }

    /// A hash that changes whenever its output may. `hiprtcVersion` returns it, for cache keys.
    fn identity() -> u64;

    /// Compiles a program.
    ///
    /// # Errors
    /// The log of a compilation that failed.
    fn compile(request: &Request) -> Result<Output, String>;
}

/// The grid of `hipExtModuleLaunchKernel` in blocks, if its `threads` fill them all.
pub fn whole_blocks(threads: [u32; 3], block: [u32; 3]) -> Option<[u32; 3]> {
    let whole = (0..3).all(|axis| threads[axis].checked_rem(block[axis]) == Some(0));
    whole.then(|| [0, 1, 2].map(|axis| threads[axis] / block[axis]))
}

/// Whether an extended launch is cooperative, or `None` if it has any other attribute.
///
/// # Safety
/// `config` points to as many attributes as it counts, each holding the value that its id names.
pub unsafe fn is_cooperative(config: &hip_sys::HIP_LAUNCH_CONFIG) -> Option<bool> {
    (0..config.numAttrs as usize).try_fold(false, |so_far, index| {
        // SAFETY: the caller's promise.
        let attribute = unsafe { &*config.attrs.add(index) };
        if attribute.id != hip_sys::hipLaunchAttributeID::hipLaunchAttributeCooperative {
            return None;
        }
        // SAFETY: the id says that this is the union's value.
        Some(so_far || unsafe { attribute.__bindgen_anon_1.value.cooperative } != 0)
    })
}
