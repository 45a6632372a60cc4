//! The settings that decide a generator's sequence.

use hip::{Result, call};

use crate::defects::spread_seed;
use crate::engine::Engine;
use crate::sys;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Seed {
    Number(u64),
    Words([u32; 4]),
}

impl Seed {
    pub(crate) fn of<E: Engine>(seed: u64) -> Self {
        match E::TYPE {
            sys::rocrand_rng_type::ROCRAND_RNG_PSEUDO_LFSR113 => Self::Words(spread_seed(seed)),
            _ => Self::Number(seed),
        }
    }
}

/// All that decides a sequence, with `None` for what the engine lacks or has by default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) seed: Option<Seed>,
    pub(crate) offset: Option<u64>,
    pub(crate) ordering: Option<sys::rocrand_ordering>,
    pub(crate) dimensions: Option<u32>,
}

impl Settings {
    /// Gives the settings to a generator, which then starts over.
    ///
    /// # Safety
    /// No other thread is using `raw`, which is alive.
    pub(crate) unsafe fn apply(&self, raw: sys::rocrand_generator) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(ordering) = self.ordering {
                call!(sys::rocrand_set_ordering(raw, ordering))?;
            }
            match self.seed {
                Some(Seed::Number(seed)) => call!(sys::rocrand_set_seed(raw, seed))?,
                Some(Seed::Words([x, y, z, w])) => {
                    call!(sys::rocrand_set_seed_uint4(raw, sys::uint4 { x, y, z, w }))?;
                }
                None => {}
            }
            if let Some(offset) = self.offset {
                call!(sys::rocrand_set_offset(raw, offset))?;
            }
            if let Some(count) = self.dimensions {
                call!(sys::rocrand_set_quasi_random_generator_dimensions(
                    raw, count
                ))?;
            }
        }
        Ok(())
    }
}
