//! The ways in which a pseudo-random engine can lay its subsequences out in memory.

use crate::engine::{Pseudo, Tunable, Xorwow};
use crate::sys::rocrand_ordering;

pub(crate) mod sealed {
    pub trait Sealed {
        const VALUE: super::rocrand_ordering;
    }
}

/// An ordering that the engine `E` has.
#[doc(alias = "rocrand_ordering")]
pub trait Ordering<E>: sealed::Sealed {}

macro_rules! orderings {
    ($($(#[$doc:meta])* $name:ident = $value:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl sealed::Sealed for $name {
            const VALUE: rocrand_ordering = rocrand_ordering::$value;
        }
    )*};
}

orderings! {
    /// What a new generator has.
    Standard = ROCRAND_ORDERING_PSEUDO_DEFAULT;
    /// What the library thinks best, which may change between its releases.
    Best = ROCRAND_ORDERING_PSEUDO_BEST;
    /// The one that is kept the same between releases.
    Legacy = ROCRAND_ORDERING_PSEUDO_LEGACY;
    /// The fastest for the GPU at hand, so the numbers may differ between GPUs.
    Dynamic = ROCRAND_ORDERING_PSEUDO_DYNAMIC;
    /// One that lets XORWOW seed each subsequence by itself, which may overlap them.
    Seeded = ROCRAND_ORDERING_PSEUDO_SEEDED;
}

impl<E: Pseudo> Ordering<E> for Standard {}
impl<E: Pseudo> Ordering<E> for Best {}
impl<E: Pseudo> Ordering<E> for Legacy {}
impl<E: Tunable> Ordering<E> for Dynamic {}
impl Ordering<Xorwow> for Seeded {}
