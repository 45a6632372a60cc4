//! The generator and its settings.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use hip_sys::hipStream_t;
use rocm_core::Export;
use rocrand_sys::{rocrand_generator, rocrand_ordering, rocrand_rng_type as Type, rocrand_status};

use super::curand::*;
use super::{Outcome, destroy, internal, object};
use crate::cuda::context;
use crate::cuda::driver::{cuMemAlloc_v2, cuMemFree_v2};

/// The first release of rocRAND with this interface.
const VERSION: c_int = 400_000;

/// A pair of doubles: the most that cuRAND writes as one piece.
const SPARE_BYTES: usize = 16;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocrand_sys:
        rocrand_get_version, rocrand_create_generator,
        rocrand_destroy_generator = destroy::<Generator, _>,
        rocrand_initialize_generator, rocrand_set_stream, rocrand_set_seed, rocrand_set_offset,
        rocrand_set_ordering, rocrand_set_quasi_random_generator_dimensions,
    )
}

/// What decides a sequence, with `None` for cuRAND's default.
#[derive(Clone, Copy, Default)]
struct Settings {
    kind: c_uint,
    /// The orderings have the same values in both libraries.
    ordering: Option<c_uint>,
    seed: Option<u64>,
    offset: Option<u64>,
    dimensions: Option<c_uint>,
}

impl Settings {
    /// A generator of cuRAND's, which allocates nothing on the device until it is used.
    ///
    /// # Safety
    /// `stream` stays valid while the generator uses it.
    unsafe fn create(&self, stream: hipStream_t) -> Outcome<curandGenerator_t> {
        let mut new = ptr::null_mut();
        // SAFETY: `new` is writable, and is used only once it has been created.
        unsafe {
            curandCreateGenerator(&mut new, self.kind).check()?;
            let statuses = [
                Some(curandSetStream(new, stream)),
                (self.ordering).map(|ordering| curandSetGeneratorOrdering(new, ordering)),
                (self.seed).map(|seed| curandSetPseudoRandomGeneratorSeed(new, seed)),
                (self.offset).map(|offset| curandSetGeneratorOffset(new, offset)),
                (self.dimensions).map(|count| curandSetQuasiRandomGeneratorDimensions(new, count)),
            ];
            let applied = statuses
                .into_iter()
                .flatten()
                .try_for_each(curandStatus_t::check);
            applied.inspect_err(|_| _ = curandDestroyGenerator(new))?;
        }
        Ok(new)
    }
}

/// What a `rocrand_generator` points to.
pub(super) struct Generator {
    pub(super) curand: curandGenerator_t,
    pub(super) stream: hipStream_t,
    settings: Settings,
    /// Device memory for a piece of which only a part is wanted.
    pub(super) spare: *mut c_void,
}

impl Generator {
    pub(super) fn is_quasi(&self) -> bool {
        self.settings.kind >= 200
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        // SAFETY: this is the only owner of both. Freeing null does nothing.
        let _ = unsafe {
            (
                cuMemFree_v2(self.spare),
                curandDestroyGenerator(self.curand),
            )
        };
    }
}

/// The `curandRngType_t` of an engine. The quasi-random ones start at 200.
fn engine(kind: Type) -> Outcome<c_uint> {
    Ok(match kind {
        Type::ROCRAND_RNG_PSEUDO_DEFAULT | Type::ROCRAND_RNG_PSEUDO_XORWOW => 101,
        Type::ROCRAND_RNG_PSEUDO_MRG32K3A => 121,
        Type::ROCRAND_RNG_PSEUDO_MTGP32 => 141,
        Type::ROCRAND_RNG_PSEUDO_MT19937 => 142,
        Type::ROCRAND_RNG_PSEUDO_PHILOX4_32_10 => 161,
        Type::ROCRAND_RNG_QUASI_DEFAULT | Type::ROCRAND_RNG_QUASI_SOBOL32 => 201,
        Type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32 => 202,
        Type::ROCRAND_RNG_QUASI_SOBOL64 => 203,
        Type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64 => 204,
        _ => return Err(rocrand_status::UNSUPPORTED),
    })
}

unsafe fn rocrand_get_version(out: *mut c_int) -> Outcome {
    // SAFETY: the caller passes an out-parameter.
    unsafe { crate::hip::put(out, VERSION) }.map_err(internal)
}

unsafe fn rocrand_create_generator(out: *mut rocrand_generator, kind: Type) -> Outcome {
    // SAFETY: the caller passes an out-parameter.
    let out = unsafe { out.as_mut() }.ok_or(rocrand_status::ROCRAND_STATUS_NOT_CREATED)?;
    let settings = Settings {
        kind: engine(kind)?,
        ..Settings::default()
    };
    context::current_device().map_err(internal)?;
    // SAFETY: the null stream is always valid.
    let curand = unsafe { settings.create(ptr::null_mut()) }?;
    let mut generator = Box::new(Generator {
        curand,
        stream: ptr::null_mut(),
        settings,
        spare: ptr::null_mut(),
    });
    // SAFETY: the field is writable.
    unsafe { cuMemAlloc_v2(&mut generator.spare, SPARE_BYTES) }
        .check()
        .or(Err(rocrand_status::ROCRAND_STATUS_ALLOCATION_FAILED))?;
    *out = Box::into_raw(generator).cast();
    Ok(())
}

unsafe fn rocrand_set_stream(raw: rocrand_generator, stream: hipStream_t) -> Outcome {
    // SAFETY: the caller passes its generator and a live stream.
    unsafe {
        let generator = object::<Generator>(raw)?;
        curandSetStream(generator.curand, stream).check()?;
        generator.stream = stream;
        Ok(())
    }
}

/// Defines functions that pass their arguments on to cuRAND.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) => $target:ident($($passed:expr),*);)*) => {$(
        unsafe fn $name(raw: rocrand_generator, $($argument: $type),*) -> Outcome {
            // SAFETY: the caller keeps the C contract, which is the same for both.
            unsafe { $target(object::<Generator>(raw)?.curand, $($passed),*) }.check()
        }
    )*};
}
pub(super) use forward;

forward! {
    rocrand_initialize_generator() => curandGenerateSeeds();
}

/// Changes a setting and starts over. That takes a new generator, because cuRAND's Philox keeps a
/// part of its place when it is given a seed.
///
/// # Safety
/// As for [`object`].
unsafe fn restart(raw: rocrand_generator, change: impl FnOnce(&mut Settings)) -> Outcome {
    // SAFETY: the caller's promise. Destroying a generator waits for its work.
    unsafe {
        let own = object::<Generator>(raw)?;
        let mut settings = own.settings;
        change(&mut settings);
        let old = std::mem::replace(&mut own.curand, settings.create(own.stream)?);
        own.settings = settings;
        curandDestroyGenerator(old).check()
    }
}

macro_rules! setters {
    ($($name:ident($argument:ident: $type:ty) => $field:ident = $value:expr;)*) => {$(
        unsafe fn $name(raw: rocrand_generator, $argument: $type) -> Outcome {
            // SAFETY: the caller passes its generator.
            unsafe { restart(raw, |settings| settings.$field = Some($value)) }
        }
    )*};
}

setters! {
    rocrand_set_seed(seed: u64) => seed = seed;
    rocrand_set_offset(offset: u64) => offset = offset;
    rocrand_set_ordering(ordering: rocrand_ordering) => ordering = ordering.0;
    rocrand_set_quasi_random_generator_dimensions(count: c_uint) => dimensions = count;
}
