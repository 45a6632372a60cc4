//! The engines, and traits for what each can do.
//!
//! [`Philox`] is a good choice for pseudo-random numbers: it starts at once, and the CPU device
//! gives the same bits as rocRAND.

use crate::sys::rocrand_rng_type;

pub(crate) mod sealed {
    /// Where rocRAND keeps an engine's place in its sequence.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum State {
        /// On the host, so a graph would repeat its numbers.
        Counter,
        /// A counter, and tables on the device that all generators of the engine share.
        Quasi,
        /// In device memory, which each fill advances.
        Device,
        /// Partly in device memory, and partly on the host.
        Both,
    }

    pub trait Sealed {
        const NAME: &str;
        const TYPE: super::rocrand_rng_type;
        const STATE: State;
    }
}

/// An algorithm that makes random or quasi-random bits.
pub trait Engine: sealed::Sealed {}

/// A pseudo-random engine. It has a seed and an [`ordering`](crate::ordering).
pub trait Pseudo: Engine {}

/// A quasi-random engine. It has dimensions and no seed, and covers a cube evenly.
pub trait Quasi: Engine {}

/// An engine that can start from an offset in its sequence.
pub trait Seekable: Engine {}

/// An engine that can fill `u64`s.
pub trait Wide: Engine {}

/// An engine with the [`Dynamic`](crate::ordering::Dynamic) ordering.
pub trait Tunable: Pseudo {}

macro_rules! engines {
    ($($(#[$doc:meta])* $name:ident = $type:ident, $state:ident: $($ability:ident)+;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl sealed::Sealed for $name {
            const NAME: &str = stringify!($name);
            const TYPE: rocrand_rng_type = rocrand_rng_type::$type;
            const STATE: sealed::State = sealed::State::$state;
        }

        impl Engine for $name {}
        $(impl $ability for $name {})+
    )*};
}

engines! {
    /// Philox4x32-10, which is counter-based.
    Philox = ROCRAND_RNG_PSEUDO_PHILOX4_32_10, Counter: Pseudo Seekable Tunable;
    /// Threefry2x32-20, which is counter-based.
    Threefry2x32 = ROCRAND_RNG_PSEUDO_THREEFRY2_32_20, Counter: Pseudo Seekable Tunable;
    /// Threefry2x64-20, which is counter-based.
    Threefry2x64 = ROCRAND_RNG_PSEUDO_THREEFRY2_64_20, Counter: Pseudo Seekable Tunable Wide;
    /// Threefry4x32-20, which is counter-based.
    Threefry4x32 = ROCRAND_RNG_PSEUDO_THREEFRY4_32_20, Counter: Pseudo Seekable Tunable;
    /// Threefry4x64-20, which is counter-based.
    Threefry4x64 = ROCRAND_RNG_PSEUDO_THREEFRY4_64_20, Counter: Pseudo Seekable Tunable Wide;
    /// Marsaglia's XORWOW, the default of rocRAND and cuRAND. Graphs can capture it.
    Xorwow = ROCRAND_RNG_PSEUDO_XORWOW, Device: Pseudo Seekable Tunable;
    /// The combined multiple recursive generator MRG31k3p. Graphs can capture it.
    Mrg31k3p = ROCRAND_RNG_PSEUDO_MRG31K3P, Device: Pseudo Seekable Tunable;
    /// The combined multiple recursive generator MRG32k3a. Graphs can capture it.
    Mrg32k3a = ROCRAND_RNG_PSEUDO_MRG32K3A, Device: Pseudo Seekable Tunable;
    /// L'Ecuyer's combined Tausworthe generator. Graphs can capture it.
    ///
    /// A seed is spread over its four words, so it gives other numbers than in C.
    Lfsr113 = ROCRAND_RNG_PSEUDO_LFSR113, Device: Pseudo Tunable;
    /// The Mersenne Twister for graphics processors. Graphs can capture it.
    Mtgp32 = ROCRAND_RNG_PSEUDO_MTGP32, Device: Pseudo Tunable;
    /// The Mersenne Twister.
    Mt19937 = ROCRAND_RNG_PSEUDO_MT19937, Both: Pseudo;
    /// Sobol's sequence, with Joe and Kuo's direction numbers.
    Sobol32 = ROCRAND_RNG_QUASI_SOBOL32, Quasi: Quasi Seekable;
    /// Sobol's sequence in 64 bits.
    Sobol64 = ROCRAND_RNG_QUASI_SOBOL64, Quasi: Quasi Seekable Wide;
    /// Sobol's sequence with a fixed scrambling.
    ScrambledSobol32 = ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32, Quasi: Quasi Seekable;
    /// Sobol's sequence in 64 bits, with a fixed scrambling.
    ScrambledSobol64 = ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64, Quasi: Quasi Seekable Wide;
}
