//! Generators and their settings.

use std::fmt;
use std::marker::PhantomData;

use hip::interop::Resource;
use hip::{Error, ErrorKind, Result, Stream};

use crate::engine::sealed::State;
use crate::engine::{Engine, Lfsr113, Pseudo, Quasi, Seekable};
use crate::ordering::Ordering;
use crate::sys;
use crate::vendor::{Owned, Seed, Settings};

const MAX_DIMENSIONS: usize = 20_000;

/// A source of random numbers with the engine `E`, which fills memory on one stream.
///
/// Each fill continues the sequence. Each setter starts it over, from the offset if one is set.
///
/// An output is contiguous: a buffer, a slice of one, or a dense array's `as_slice_mut`.
///
/// ```
/// use hip::{Matrix, Order};
/// use rocrand::{Generator, engine::Philox};
///
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let mut random = Generator::<Philox>::new(&stream, 42)?;
/// let mut matrix = Matrix::<f32>::zeros(&stream, 3, 4)?;
/// random.uniform(matrix.as_slice_mut(Order::RowMajor)?)?;
/// assert!(stream.min(&matrix)? > 0.0);
/// # Ok(()) }
/// ```
///
/// # Graphs
/// A graph can capture the fills of an [`engine`](crate::engine) whose state is in device memory,
/// and each replay then gives new numbers. The other engines keep their place on the host, so a
/// replay would repeat itself, and their fills are refused. So is [`poisson`](Self::poisson). A
/// graph owns the state that it captured, and a later setter does not affect it.
///
/// # Errors
/// Creating a generator fails if the platform lacks the engine, if memory runs out, and during
/// graph capture. A setter can fail in the same ways. A fill fails if the platform lacks it, if
/// the output is on another device, or if its length is no multiple of a quasi-random
/// generator's dimensions. If rocRAND has no kernels for the GPU, creating one gives
/// [`ErrorKind::MissingKernels`].
#[doc(alias = "rocrand_generator")]
pub struct Generator<E> {
    pub(crate) vendor: Resource<Owned>,
    pub(crate) stream: Stream,
    pub(crate) settings: Settings,
    /// The mean of the last Poisson fill.
    pub(crate) lambda: Option<f64>,
    engine: PhantomData<fn() -> E>,
}

pub(crate) fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

impl<E: Engine> Generator<E> {
    fn create(stream: &Stream, settings: Settings) -> Result<Self> {
        Ok(Self {
            vendor: Owned::new::<E>(stream, &settings)?,
            stream: stream.clone(),
            settings,
            lambda: None,
            engine: PhantomData,
        })
    }

    fn restart(&mut self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.settings;
        change(&mut settings);
        match E::STATE {
            State::Counter | State::Quasi => {
                hip::interop::refuse_during_capture("changing a generator's settings")?;
                let _current = self.stream.submit()?;
                // SAFETY: the generator is alive, and borrowed mutably.
                unsafe { settings.apply(self.as_raw()) }
                    .map_err(|error| error.context(format_args!("restarting {}", E::NAME)))?;
                self.settings = settings;
            }
            // rocRAND would free the state, which a graph may have captured.
            State::Device | State::Both => *self = Self::create(&self.stream, settings)?,
        }
        Ok(())
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// rocRAND's generator, valid until this one is dropped or a setter is called.
    pub fn as_raw(&self) -> sys::rocrand_generator {
        self.vendor.get()
    }
}

impl<E: Pseudo> Generator<E> {
    /// A pseudo-random generator.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_create_generator")]
    pub fn new(stream: &Stream, seed: u64) -> Result<Self> {
        let seed = Some(Seed::of::<E>(seed));
        Self::create(
            stream,
            Settings {
                seed,
                ..Settings::default()
            },
        )
    }

    /// Starts over with another seed.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_set_seed")]
    pub fn set_seed(&mut self, seed: u64) -> Result<()> {
        self.restart(|settings| settings.seed = Some(Seed::of::<E>(seed)))
    }

    /// Starts over with another [`ordering`](crate::ordering).
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_set_ordering")]
    pub fn set_ordering<O: Ordering<E>>(&mut self, _ordering: O) -> Result<()> {
        self.restart(|settings| settings.ordering = Some(O::VALUE))
    }
}

impl Generator<Lfsr113> {
    /// Starts over with all four words of the state as the seed. Their lowest 1, 3, 4 and 7 bits
    /// have no effect.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_set_seed_uint4")]
    pub fn set_seed_words(&mut self, words: [u32; 4]) -> Result<()> {
        self.restart(|settings| settings.seed = Some(Seed::Words(words)))
    }
}

impl<E: Seekable> Generator<E> {
    /// Starts over, `offset` of the engine's outputs into the sequence. For a quasi-random engine
    /// it counts points.
    ///
    /// # Errors
    /// See [`Generator`]. Also if a quasi-random offset is 2³² or more, which rocRAND would cut.
    #[doc(alias = "rocrand_set_offset")]
    pub fn set_offset(&mut self, offset: u64) -> Result<()> {
        if E::STATE == State::Quasi && u32::try_from(offset).is_err() {
            let message = format_args!("the offset {offset} of {} exceeds 32 bits", E::NAME);
            return Err(Error::new(ErrorKind::Overflow, message));
        }
        self.restart(|settings| settings.offset = Some(offset))
    }
}

fn checked_dimensions(count: usize) -> Result<u32> {
    match count {
        1..=MAX_DIMENSIONS => Ok(count as u32),
        _ => Err(invalid(format_args!(
            "a quasi-random generator has 1 to {MAX_DIMENSIONS} dimensions, not {count}"
        ))),
    }
}

impl<E: Quasi> Generator<E> {
    /// A quasi-random generator of points with `dimensions` coordinates.
    ///
    /// A fill holds the first coordinate of every point, then the second of every point, and so
    /// on: a row-major matrix with a row for each dimension.
    ///
    /// # Errors
    /// See [`Generator`]. Also unless there are 1 to 20,000 dimensions, and if this process has
    /// used the engine on another device, where rocRAND keeps its tables.
    #[doc(alias = "rocrand_create_generator")]
    pub fn with_dimensions(stream: &Stream, dimensions: usize) -> Result<Self> {
        let dimensions = Some(checked_dimensions(dimensions)?);
        Self::create(
            stream,
            Settings {
                dimensions,
                ..Settings::default()
            },
        )
    }

    /// Starts over with another number of dimensions.
    ///
    /// # Errors
    /// See [`Generator`]. Also unless there are 1 to 20,000.
    #[doc(alias = "rocrand_set_quasi_random_generator_dimensions")]
    pub fn set_dimensions(&mut self, dimensions: usize) -> Result<()> {
        let dimensions = checked_dimensions(dimensions)?;
        self.restart(|settings| settings.dimensions = Some(dimensions))
    }
}

impl<E: Engine> fmt::Debug for Generator<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(E::NAME).field(&self.settings).finish()
    }
}
