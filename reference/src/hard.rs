//! Inputs on which numerical code goes wrong: extreme values, special matrices, and the sizes at
//! which libraries change algorithm. With the `proptest` feature, `strategy` draws from them.
//!
//! ```
//! use rocm_reference::hard::{Structure, Values};
//!
//! for values in Values::FINITE {
//!     assert!(values.array::<f32, _>(33, 0).iter().all(|x| x.is_finite()));
//! }
//! let a = Structure::NeedsPivoting.matrix::<f64>(4, 4, 0);
//! assert_eq!(a[[0, 0]], 0.0);
//! ```

use ndarray::{Array, Array2, Dimension, IntoDimension};
use num_complex::Complex64;

use crate::{Scalar, sample};

/// The sizes on both sides of 32, 64, 128 and 256. Two past each is there too, because some
/// routines work on one row fewer than they are given.
pub const SIZES: [usize; 16] = [
    31, 32, 33, 34, 63, 64, 65, 66, 127, 128, 129, 130, 255, 256, 257, 258,
];

/// A family of element values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Values {
    /// Uniform between −1 and 1, for trying a hard size or structure alone.
    Ordinary,
    /// All zero.
    Zeros,
    /// All 33.3, whose square is rounded.
    Constant,
    /// A mean so much larger than the spread that `mean(x²) − mean(x)²` cancels completely.
    LargeMean,
    /// So large that squares overflow, though a sum of a few hundred does not in 32 bits or more.
    Large,
    /// So small that squares underflow.
    Small,
    /// Within a factor of two of the type's largest value.
    Largest,
    /// Subnormal.
    Subnormal,
    /// Large, ordinary and small values side by side.
    Mixed,
    /// Ordinary values, with one `+∞`.
    Infinity,
    /// Ordinary values, with `−∞` in about every other place, as a mask leaves them.
    Masked,
    /// Ordinary values, with one NaN.
    NaN,
}

impl Values {
    /// The families with no infinity and no NaN.
    pub const FINITE: [Self; 9] = [
        Self::Ordinary,
        Self::Zeros,
        Self::Constant,
        Self::LargeMean,
        Self::Large,
        Self::Small,
        Self::Largest,
        Self::Subnormal,
        Self::Mixed,
    ];
    /// The other families.
    pub const NON_FINITE: [Self; 3] = [Self::Infinity, Self::Masked, Self::NaN];

    /// Every family.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::FINITE.into_iter().chain(Self::NON_FINITE)
    }

    /// A row-major array of this family. A seed gives the same values on every machine.
    pub fn array<T: Scalar, D: Dimension>(
        self,
        shape: impl IntoDimension<Dim = D>,
        seed: u64,
    ) -> Array<T, D> {
        let uniform = sample::array::<Complex64, D>(shape, seed);
        let odd_one = (seed as usize).wrapping_add(uniform.len() / 2) % uniform.len().max(1);
        let mut places = 0..;
        uniform.mapv(|z| {
            let place = places.next().unwrap_or_default();
            let [re, im] = [z.re, z.im].map(|x| self.finite_part::<T>(x, place));
            let re = match self {
                Self::Infinity if place == odd_one => f64::INFINITY,
                Self::NaN if place == odd_one => f64::NAN,
                Self::Masked if z.im < 0.0 => f64::NEG_INFINITY,
                _ => re,
            };
            T::narrow(Complex64::new(re, im))
        })
    }

    /// The value at `place` that comes of `x`, which is between −1 and 1.
    fn finite_part<T: Scalar>(self, x: f64, place: usize) -> f64 {
        let smallest_normal = T::SMALLEST / (2.0 * T::UNIT_ROUNDOFF);
        let near = |magnitude: f64| (0.5 + x.abs() / 2.0).copysign(x) * magnitude;
        match self {
            Self::Zeros => 0.0,
            Self::Constant => 33.3,
            Self::LargeMean => x + 2.0 / T::UNIT_ROUNDOFF.sqrt(),
            Self::Large => near(T::LARGEST.powf(0.65)),
            Self::Small => near(smallest_normal.powf(0.9)),
            Self::Largest => near(T::LARGEST),
            Self::Subnormal => near(smallest_normal / 4.0),
            Self::Mixed => {
                [Self::Small, Self::Ordinary, Self::Large][place % 3].finite_part::<T>(x, place)
            }
            Self::Ordinary | Self::Infinity | Self::Masked | Self::NaN => x,
        }
    }
}

/// A family of matrices. Each can have any shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Structure {
    /// Ones on the diagonal, so every eigenvalue and singular value is the same.
    Identity,
    /// A diagonal of magnitudes from 1 to 2, with repeats.
    Diagonal,
    /// The identity, with its rows shuffled.
    Permutation,
    /// Well conditioned and dense, but its leading element is zero unless it has one row.
    NeedsPivoting,
    /// All zero.
    Zero,
    /// Dense, but with a row and a column of zeros, so that a factorisation meets an exact zero.
    Singular,
    /// A product of small whole numbers with half the full rank, or a rank of 16 if that is less.
    /// Rounding in a factorisation hides that.
    RankDeficient,
}

impl Structure {
    /// The families that have full rank, and a condition number below 10.
    pub const FULL_RANK: [Self; 4] = [
        Self::Identity,
        Self::Diagonal,
        Self::Permutation,
        Self::NeedsPivoting,
    ];
    /// The other families.
    pub const DEFICIENT: [Self; 3] = [Self::Zero, Self::Singular, Self::RankDeficient];

    /// Every family.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::FULL_RANK.into_iter().chain(Self::DEFICIENT)
    }

    /// A row-major matrix of this family. A seed gives the same values on every machine.
    pub fn matrix<T: Scalar>(self, rows: usize, columns: usize, seed: u64) -> Array2<T> {
        let dense = sample::matrix::<Complex64>(rows, columns, seed);
        let full = rows.min(columns);
        let of = |element: &dyn Fn(usize, usize) -> Complex64| {
            Array2::from_shape_fn((rows, columns), |(i, j)| T::narrow(element(i, j)))
        };
        let one_if = |condition: bool| Complex64::from(f64::from(condition));
        match self {
            Self::Identity => of(&|i, j| one_if(i == j)),
            Self::Diagonal => of(&|i, j| {
                let x = dense[[i, j]].re;
                one_if(i == j) * (1.0 + (x.abs() * 8.0).round() / 8.0).copysign(x)
            }),
            Self::Permutation => {
                let keys = sample::vector::<f64>(rows, seed);
                let mut order = Vec::from_iter(0..rows);
                order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
                of(&|i, j| one_if(order[i] == j))
            }
            Self::NeedsPivoting => of(&|i, j| {
                let noise = dense[[i, j]] / (4 * rows.max(columns)) as f64;
                one_if(i == (j + 1) % rows && j < rows) + one_if(i + j > 0) * noise
            }),
            Self::Zero => of(&|_, _| Complex64::ZERO),
            Self::Singular => of(&|i, j| one_if(i != rows / 2 && j != columns / 2) * dense[[i, j]]),
            Self::RankDeficient => {
                let rank = (full / 2).min(16);
                let left = sample::integers::<T>(rows, rank, 2, seed);
                let right = sample::integers::<T>(rank, columns, 2, !seed);
                of(&|i, j| {
                    let term = |k| left[[i, k]].widen() * right[[k, j]].widen();
                    (0..rank).map(term).sum()
                })
            }
        }
    }
}
