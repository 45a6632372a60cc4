//! The element types, and rocSOLVER's functions for each.

use hip::element::Family;
/// An element type: `f32`, `f64`, `Complex32` or `Complex64`. `T::Real` is the type of its parts,
/// and of eigenvalues and singular values.
pub use hip::element::Field as Number;
use hip::map::Expr;
use hip::{Complex, Complex32, Complex64};
use rocm_core::Function;

use crate::sys::{
    self, rocblas_diagonal as Diagonal, rocblas_evect as Evect, rocblas_fill as Fill,
    rocblas_handle, rocblas_operation as Op, rocblas_side as Side, rocblas_status,
    rocblas_svect as Svect, rocblas_workmode as Mode,
};

/// The C type with the layout of `T`.
pub(crate) type C<T> = <T as Number>::Raw<sys::rocblas_float_complex, sys::rocblas_double_complex>;

/// What the routines need of every [`Number`].
pub(crate) trait Arithmetic: Number {
    const IS_DOUBLE: bool = size_of::<Self::Real>() == size_of::<f64>();
    const ADJOINT: Op = match Self::HAS_IMAGINARY_PART {
        true => Op::rocblas_operation_conjugate_transpose,
        false => Op::rocblas_operation_transpose,
    };
    /// Powers of two up to this one, and their reciprocals, are normal numbers.
    const MOST_EXPONENT: i32 = [f32::MAX_EXP, f64::MAX_EXP][Self::IS_DOUBLE as usize] - 2;
    const EPSILON: f64 = [f32::EPSILON as f64, f64::EPSILON][Self::IS_DOUBLE as usize];

    fn table() -> &'static Table<C<Self>, C<Self::Real>> {
        &of::<Self>().table
    }

    fn to_wide(self) -> Complex64 {
        (of().to_wide)(self)
    }

    fn from_wide(value: Complex64) -> Self {
        (of().from_wide)(value)
    }

    fn parts_expr(x: Expr<Self>) -> [Expr<f64>; 2] {
        (of().parts)(x)
    }

    /// A real type drops the imaginary part.
    fn from_parts_expr(parts: [Expr<f64>; 2]) -> Expr<Self> {
        (of().from_parts)(parts)
    }

    fn real_expr(x: Expr<Self>) -> Expr<Self> {
        (of().real)(x)
    }

    fn scale_expr(x: Expr<Self>, factor: Expr<f64>) -> Expr<Self> {
        (of().scale)(x, factor)
    }
}

impl<T: Number> Arithmetic for T {}

/// The square of the magnitude.
pub(crate) fn square<T: Number>(x: Expr<T>) -> Expr<f64> {
    let [re, im] = T::parts_expr(x);
    re * re + im * im
}

macro_rules! routine {
    ($($argument:ty),*) => {
        &'static Function<unsafe extern "C" fn(rocblas_handle, $($argument),*) -> rocblas_status>
    };
}

/// The routines on elements of the C type `C`, whose parts are of type `R`. Those on one matrix
/// are tuned apart from those on a batch.
#[rustfmt::skip]
pub(crate) struct Table<C: 'static, R: 'static> {
    pub getrf: routine!(i32, i32, *mut C, i32, *mut i32, *mut i32),
    pub getrf_batch: routine!(i32, i32, *mut C, i32, i64, *mut i32, i64, *mut i32, i32),
    pub getrf_batch_64: routine!(i64, i64, *mut C, i64, i64, *mut i64, i64, *mut i64, i64),
    pub getrs: routine!(Op, i32, i32, *mut C, i32, *const i32, *mut C, i32),
    pub getrs_batch: routine!(Op, i32, i32, *mut C, i32, i64, *const i32, i64, *mut C, i32, i64, i32),
    pub potrf: routine!(Fill, i32, *mut C, i32, *mut i32),
    pub potrf_batch: routine!(Fill, i32, *mut C, i32, i64, *mut i32, i32),
    pub potrs: routine!(Fill, i32, i32, *mut C, i32, *mut C, i32),
    pub potrs_batch: routine!(Fill, i32, i32, *mut C, i32, i64, *mut C, i32, i64, i32),
    /// These two are rocBLAS's.
    pub trsm_batch: routine!(
        Side, Fill, Op, Diagonal, i32, i32, *const C, *const C, i32, i64, *mut C, i32, i64, i32
    ),
    pub herk_batch: routine!(
        Fill, Op, i32, i32, *const R, *const C, i32, i64, *const R, *mut C, i32, i64, i32
    ),
    pub geqrf: routine!(i32, i32, *mut C, i32, *mut C),
    pub geqrf_batch: routine!(i32, i32, *mut C, i32, i64, *mut C, i64, i32),
    pub orgqr: routine!(i32, i32, i32, *mut C, i32, *mut C),
    pub ormqr: routine!(Side, Op, i32, i32, i32, *mut C, i32, *mut C, *mut C, i32),
    pub gels: routine!(Op, i32, i32, i32, *mut C, i32, *mut C, i32, *mut i32),
    pub gels_batch: routine!(Op, i32, i32, i32, *mut C, i32, i64, *mut C, i32, i64, *mut i32, i32),
    pub syevd: routine!(Evect, Fill, i32, *mut C, i32, *mut R, *mut R, *mut i32),
    pub syevd_batch: routine!(
        Evect, Fill, i32, *mut C, i32, i64, *mut R, i64, *mut R, i64, *mut i32, i32
    ),
    pub gesvd: routine!(
        Svect, Svect, i32, i32, *mut C, i32, *mut R, *mut C, i32, *mut C, i32, *mut R, Mode, *mut i32
    ),
    pub gesvd_batch: routine!(
        Svect, Svect, i32, i32, *mut C, i32, i64, *mut R, i64, *mut C, i32, i64, *mut C, i32, i64,
        *mut R, i64, Mode, *mut i32, i32
    ),
}

macro_rules! table {
    ($letter:ident $orgqr:ident $ormqr:ident $syevd:ident $herk:ident) => {
        pastey::paste! {
            Table {
                getrf: &sys::[<rocsolver_ $letter getrf>],
                getrf_batch: &sys::[<rocsolver_ $letter getrf _strided_batched>],
                getrf_batch_64: &sys::[<rocsolver_ $letter getrf _strided_batched_64>],
                getrs: &sys::[<rocsolver_ $letter getrs>],
                getrs_batch: &sys::[<rocsolver_ $letter getrs _strided_batched>],
                potrf: &sys::[<rocsolver_ $letter potrf>],
                potrf_batch: &sys::[<rocsolver_ $letter potrf _strided_batched>],
                potrs: &sys::[<rocsolver_ $letter potrs>],
                potrs_batch: &sys::[<rocsolver_ $letter potrs _strided_batched>],
                trsm_batch: &rocblas::sys::[<rocblas_ $letter trsm _strided_batched>],
                herk_batch: &rocblas::sys::[<rocblas_ $letter $herk _strided_batched>],
                geqrf: &sys::[<rocsolver_ $letter geqrf>],
                geqrf_batch: &sys::[<rocsolver_ $letter geqrf _strided_batched>],
                orgqr: &sys::[<rocsolver_ $letter $orgqr>],
                ormqr: &sys::[<rocsolver_ $letter $ormqr>],
                gels: &sys::[<rocsolver_ $letter gels>],
                gels_batch: &sys::[<rocsolver_ $letter gels _strided_batched>],
                syevd: &sys::[<rocsolver_ $letter $syevd>],
                syevd_batch: &sys::[<rocsolver_ $letter $syevd _strided_batched>],
                gesvd: &sys::[<rocsolver_ $letter gesvd>],
                gesvd_batch: &sys::[<rocsolver_ $letter gesvd _strided_batched>],
            }
        }
    };
}

/// What differs between the element types.
struct Functions<T: Number> {
    table: Table<C<T>, C<T::Real>>,
    to_wide: fn(T) -> Complex64,
    from_wide: fn(Complex64) -> T,
    parts: fn(Expr<T>) -> [Expr<f64>; 2],
    from_parts: fn([Expr<f64>; 2]) -> Expr<T>,
    real: fn(Expr<T>) -> Expr<T>,
    scale: fn(Expr<T>, Expr<f64>) -> Expr<T>,
}

macro_rules! functions {
    ($real:ty, $real_letter:ident => $real_name:ident, $complex:ty, $letter:ident => $name:ident) => {
        static $real_name: Functions<$real> = Functions {
    table: table!($real_letter orgqr ormqr syevd syrk),
            to_wide: |x| f64::from(x).into(),
            from_wide: |x| x.re as $real,
            parts: |x| [x.cast(), 0.0.into()],
            from_parts: |[re, _]| re.cast(),
            real: |x| x,
            scale: |x, factor| x * factor.cast::<$real>(),
        };
        static $name: Functions<$complex> = Functions {
    table: table!($letter ungqr unmqr heevd herk),
            to_wide: |x| Complex::new(x.re.into(), x.im.into()),
            from_wide: |x| Complex::new(x.re as $real, x.im as $real),
            parts: |x| [x.re().cast(), x.im().cast()],
            from_parts: |[re, im]| re.cast::<$real>().complex(im.cast::<$real>()),
            real: |x| x.re().complex(<$real>::default()),
            scale: |x, factor| x.scale(factor.cast::<$real>()),
        };
    };
}

functions!(f32, s => F32, Complex32, c => C32);
functions!(f64, d => F64, Complex64, z => C64);

fn of<T: Number>() -> &'static Functions<T> {
    struct All;
    impl Family for All {
        type Of<T: Number> = &'static Functions<T>;
    }
    T::select::<All>(&F32, &F64, &C32, &C64)
}
