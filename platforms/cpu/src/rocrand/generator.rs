//! The generator and its settings.

use std::sync::{Arc, Mutex};

use hip_sys::hipStream_t;
use rocm_core::Export;
use rocm_reference::random::Sobol;
use rocrand_sys::{
    rocrand_generator, rocrand_ordering as Ordering, rocrand_rng_type as Type, rocrand_status,
    uint4,
};

use super::Result;
use super::engines::Engine;
use crate::engine::handle::{self, Object};
use crate::engine::{self, Access, Stream, Work, capture};
use crate::entry::put_with;

pub(super) const TYPE_ERROR: rocrand_status = rocrand_status::ROCRAND_STATUS_TYPE_ERROR;
pub(super) const OUT_OF_RANGE: rocrand_status = rocrand_status::ROCRAND_STATUS_OUT_OF_RANGE;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocrand_sys:
        rocrand_create_generator, rocrand_destroy_generator, rocrand_initialize_generator,
        rocrand_set_stream, rocrand_set_seed, rocrand_set_seed_uint4, rocrand_set_offset,
        rocrand_set_ordering, rocrand_set_quasi_random_generator_dimensions,
    )
}

#[derive(Clone)]
pub(super) struct Generator {
    pub engine: Engine,
    pub stream: Stream,
    pub seed: u64,
    offset: u64,
    pub dimensions: usize,
    pub sobol: Arc<Sobol>,
    /// The index of the next word or point, once it is initialised.
    place: Option<Arc<Mutex<u128>>>,
}

impl Object for Generator {
    const KIND: &'static str = "rocRAND generator";
    const PER_DEVICE: bool = true;
}

/// The generator and its place in the sequence, which is set up first if need be.
pub(super) fn initialized(raw: rocrand_generator) -> Result<(Generator, Arc<Mutex<u128>>)> {
    let generator: Generator = handle::get(raw)?;
    if let Some(place) = generator.place.clone() {
        return Ok((generator, place));
    }
    if let Engine::Stateful(_) = generator.engine {
        // rocRAND allocates the state, and seeds it with a kernel.
        capture::forbid_unless_relaxed()?;
        // SAFETY: the work touches nothing.
        engine::enqueue(generator.stream, unsafe {
            Work::new([Access::scratch(raw)], || ())
        })?;
    }
    let place = Arc::new(Mutex::new(generator.offset.into()));
    handle::with(raw, |generator: &mut Generator| {
        generator.place = Some(Arc::clone(&place))
    })?;
    Ok((generator, place))
}

unsafe fn rocrand_create_generator(out: *mut rocrand_generator, kind: Type) -> Result {
    engine::check_fault()?;
    let generator = Generator {
        engine: Engine::new(kind).ok_or(TYPE_ERROR)?,
        stream: Stream::default(),
        seed: 0,
        offset: 0,
        dimensions: 1,
        sobol: Arc::new(Sobol::new(1)),
        place: None,
    };
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || handle::create(generator)) }?)
}

fn rocrand_destroy_generator(raw: rocrand_generator) -> Result {
    // It frees memory, which waits for the device.
    if let Some(device) = handle::device(raw) {
        capture::forbid_unless_relaxed()?;
        engine::synchronize_device(device)?;
    }
    Ok(handle::destroy::<Generator>(raw)?)
}

fn rocrand_initialize_generator(raw: rocrand_generator) -> Result {
    initialized(raw).map(drop)
}

fn rocrand_set_stream(raw: rocrand_generator, stream: hipStream_t) -> Result {
    Ok(handle::configure(raw, |generator: &mut Generator| {
        generator.stream = stream.into()
    })?)
}

/// Changes a setting, and starts the sequence over.
fn restart(raw: rocrand_generator, change: impl FnOnce(&mut Generator) -> Result) -> Result {
    handle::configure(raw, |generator: &mut Generator| {
        change(generator).map(|()| generator.place = None)
    })?
}

fn require(condition: bool, otherwise: rocrand_status) -> Result {
    condition.then_some(()).ok_or(otherwise)
}

fn rocrand_set_seed(raw: rocrand_generator, seed: u64) -> Result {
    restart(raw, |generator| {
        require(!generator.engine.is_quasi(), TYPE_ERROR).map(|()| generator.seed = seed)
    })
}

fn rocrand_set_seed_uint4(raw: rocrand_generator, seed: uint4) -> Result {
    restart(raw, |generator| {
        require(
            generator.engine == Engine::Stateful(Type::ROCRAND_RNG_PSEUDO_LFSR113),
            TYPE_ERROR,
        )?;
        let mix = |hash: u64, word: u32| hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ u64::from(word);
        generator.seed = [seed.x, seed.y, seed.z, seed.w].into_iter().fold(0, mix);
        Ok(())
    })
}

fn rocrand_set_offset(raw: rocrand_generator, offset: u64) -> Result {
    restart(raw, |generator| {
        let twisters = [
            Type::ROCRAND_RNG_PSEUDO_MTGP32,
            Type::ROCRAND_RNG_PSEUDO_MT19937,
        ];
        require(
            !twisters.map(Engine::Stateful).contains(&generator.engine),
            TYPE_ERROR,
        )?;
        generator.offset = offset;
        Ok(())
    })
}

/// Every ordering that an engine has gives the same numbers.
fn rocrand_set_ordering(raw: rocrand_generator, ordering: Ordering) -> Result {
    restart(raw, |&mut Generator { engine, .. }| {
        let is = |kind| engine == Engine::Stateful(kind);
        let allowed = match ordering {
            _ if engine.is_quasi() => ordering == Ordering::ROCRAND_ORDERING_QUASI_DEFAULT,
            Ordering::ROCRAND_ORDERING_PSEUDO_BEST
            | Ordering::ROCRAND_ORDERING_PSEUDO_DEFAULT
            | Ordering::ROCRAND_ORDERING_PSEUDO_LEGACY => true,
            Ordering::ROCRAND_ORDERING_PSEUDO_DYNAMIC => !is(Type::ROCRAND_RNG_PSEUDO_MT19937),
            Ordering::ROCRAND_ORDERING_PSEUDO_SEEDED => is(Type::ROCRAND_RNG_PSEUDO_XORWOW),
            _ => false,
        };
        require(allowed, OUT_OF_RANGE)
    })
}

fn rocrand_set_quasi_random_generator_dimensions(raw: rocrand_generator, count: u32) -> Result {
    restart(raw, |generator| {
        require(generator.engine.is_quasi(), TYPE_ERROR)?;
        require((1..=20_000).contains(&count), OUT_OF_RANGE)?;
        if generator.dimensions != count as usize {
            generator.dimensions = count as usize;
            generator.sobol = Arc::new(Sobol::new(generator.dimensions));
        }
        Ok(())
    })
}
