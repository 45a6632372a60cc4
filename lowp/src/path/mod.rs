//! Runs slice kernels on the widest instruction set at hand and, with `rayon`, on many threads.
//!
//! A kernel is ordinary Rust, marked `#[inline(always)]` so that it is compiled and vectorised
//! once for each instruction set. It is given its [`Path`] as a constant, through which it reaches
//! the few steps that are written with intrinsics.

#[cfg(all(feature = "std", target_arch = "x86_64"))]
mod x86;

/// The number of values that the intrinsics take at a time.
pub(crate) const LANES: usize = crate::MX_BLOCK_LEN;

/// The number of MX blocks whose scales are found together, in one vector.
#[cfg(feature = "alloc")]
pub(crate) const TILE: usize = 8;

/// The number of elements in one job. It is a whole number of MX blocks.
pub(crate) const JOB_LEN: usize = 1 << 16;

/// An instruction set that this processor has. For tests and benchmarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Isa {
    Portable,
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    Avx2,
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    Avx512,
}

#[cfg(feature = "std")]
std::thread_local! {
    static FORCED: core::cell::Cell<Option<Path>> = const { core::cell::Cell::new(None) };
}

impl Path {
    pub(crate) const PORTABLE: Self = Self(Isa::Portable);

    /// The paths that this processor can run, the best first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            x86::has_avx512().then_some(Isa::Avx512),
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            x86::has_avx2().then_some(Isa::Avx2),
            Some(Isa::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    /// The name of the instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable => "portable",
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            Isa::Avx2 => "AVX2",
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            Isa::Avx512 => "AVX-512",
        }
    }

    /// Makes the calls that this thread makes inside `body` take this path.
    #[cfg(feature = "std")]
    pub fn force<R>(self, body: impl FnOnce() -> R) -> R {
        struct Restore(Option<Path>);
        impl Drop for Restore {
            fn drop(&mut self) {
                FORCED.set(self.0);
            }
        }
        let _restore = Restore(FORCED.replace(Some(self)));
        body()
    }

    /// The path that a call from this thread takes.
    pub fn current() -> Self {
        #[cfg(feature = "std")]
        if let Some(path) = FORCED.get() {
            return path;
        }
        Self::available().next().unwrap_or(Self::PORTABLE)
    }

    fn call<J, R>(self, kernel: &impl Fn(Path, J) -> R, job: J) -> R {
        match self.0 {
            Isa::Portable => kernel(Self::PORTABLE, job),
            // SAFETY: only `available` makes this path, after `has_avx2`.
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            Isa::Avx2 => unsafe { x86::with_avx2(kernel, job) },
            // SAFETY: only `available` makes this path, after `has_avx512`.
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            Isa::Avx512 => unsafe { x86::with_avx512(kernel, job) },
        }
    }
}

/// Without intrinsics, kernels fall back on their own loops.
#[cfg(not(all(feature = "std", target_arch = "x86_64")))]
#[expect(
    clippy::extra_unused_type_parameters,
    reason = "the signatures are those of `x86`"
)]
impl Path {
    #[inline(always)]
    pub(crate) fn encode<W, E>(self, _: &[W; LANES], _: f32, _: u8) -> Option<[u8; LANES]> {
        None
    }

    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn largest_magnitudes<W>(self, _: &[W; TILE * LANES]) -> Option<[f32; TILE]> {
        None
    }

    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn encode_packed<W, E>(self, _: &[W; LANES], _: f32) -> Option<[u8; LANES]> {
        None
    }
}

/// Runs `kernel` on every job, in any order, and returns the largest result.
pub(crate) fn run<J: Send, R: Ord + Default + Send>(
    jobs: impl ExactSizeIterator<Item = J> + Send,
    kernel: impl Fn(Path, J) -> R + Sync,
) -> R {
    let path = Path::current();
    let call = |job| path.call(&kernel, job);
    #[cfg(feature = "rayon")]
    if jobs.len() >= 4 && rayon::current_num_threads() > 1 {
        use rayon::iter::{ParallelBridge, ParallelIterator};
        return jobs.par_bridge().map(call).max().unwrap_or_default();
    }
    jobs.map(call).max().unwrap_or_default()
}
