//! The C signature of each family of routines.
//!
//! A row such as `axpy<F, T>(…)` declares the type `Axpy<F, T>` of its [`Table`]s, and the function
//! `axpy`, which calls a routine's single, strided or list entry point with sizes of type `I`.
//! [`table!`](crate::table::table) hands that function the generated bindings, so the compiler
//! checks each entry point's parameters against the row, and each caller's arguments too.
//!
//! An array names in brackets what follows its pointer, and a strided batch adds its stride to
//! that. The number of items in a batch goes last, or where the semicolon is.

use std::ffi::c_void;

use hip::{Error, ErrorKind, Result, call};
use rocm_core::Function;

use crate::Number;
use crate::argument::{Factor, In, Out, Results};
use crate::call::{Form, Plan};
use crate::sys::{
    rocblas_datatype as Type, rocblas_diagonal as Diagonal, rocblas_fill as Fill,
    rocblas_geam_ex_operation as Semiring, rocblas_gemm_algo as Algorithm, rocblas_handle,
    rocblas_operation as Op, rocblas_side as Side, rocblas_status,
};
use crate::table::Table;

/// The C type of a parameter, in a plain or an `_ex` function, on one array or on a list.
macro_rules! c_type {
    (plain list In $T:ident) => { *const *const $T::C };
    (plain list Out $T:ident) => { *const *mut $T::C };
    (ex $form:ident $kind:ident $T:ident) => { c_type!($kind c_void) };
    (plain $form:ident $kind:ident $T:ident) => { c_type!($kind $T::C) };
    ($mode:ident $form:ident usize) => { I };
    ($mode:ident $form:ident $other:ident) => { $other };
    (In $element:ty) => { *const $element };
    (Factor $element:ty) => { *const $element };
    (Out $element:ty) => { *mut $element };
    (Results $element:ty) => { *mut $element };
    (lead) => { I };
    ($T:ident) => { Type };
}

/// The C value of a parameter. Each argument has been paired with its address.
macro_rules! c_value {
    ($array:ident [lead]) => {
        index($array.0.0.lead)?
    };
    ($array:ident [stride]) => {
        $array.0.0.step().max(0) as i64
    };
    ($array:ident [$T:ident]) => {
        $T::DATATYPE
    };
    ($size:ident usize) => {
        index($size.0 as i64)?
    };
    ($pointer:ident $kind:ident $T:ident) => {
        $pointer.1.cast()
    };
    ($enumerator:ident $kind:ident) => {
        $enumerator.0
    };
    ([$constant:expr] $kind:ident) => {
        $constant
    };
}

/// An entry point, if the routine has it.
macro_rules! entry {
    ($($parameter:ty,)*) => {
        Option<&Function<unsafe extern "C" fn(rocblas_handle, $($parameter),*) -> rocblas_status>>
    };
}

/// Declares the function that passes the named arguments of a table as these C parameters.
macro_rules! function {
    ($name:ident<$($G:ident),*> $table:ident($($argument:ident),*) => $mode:ident(
        $($value:tt: $kind:ident $(<$T:ident>)? $([$($part:ident)*])?),*
        $(; $($last:tt: $last_kind:ident $(<$U:ident>)?),*)?
    )) => {pastey::paste! {
        /// # Safety
        /// The arguments meet the entry point's contract, for the items of the plan.
        #[inline]
        pub(crate) unsafe fn $name<I: TryFrom<i64>, $($G: Number),*>(
            entries: (
                entry!(
                    $(c_type!($mode one $kind $($T)?), $($(c_type!($part),)*)?)*
                    $($(c_type!($mode one $last_kind $($U)?),)*)?
                ),
                entry!(
                    $(c_type!($mode one $kind $($T)?), $($(c_type!($part),)* i64,)?)*
                    I, $($(c_type!($mode one $last_kind $($U)?),)*)?
                ),
                entry!(
                    $(c_type!($mode list $kind $($T)?), $($(c_type!($part),)*)?)*
                    I, $($(c_type!($mode one $last_kind $($U)?),)*)?
                ),
            ),
            (handle, mut plan): (rocblas_handle, Plan),
            ($($argument),*): [<$table Arguments>]<'_, $($G),*>,
        ) -> Result<()> {
            $(let $argument = ($argument, plan.next_address($argument.into()));)*
            // SAFETY: the caller's promise.
            unsafe {
                match (plan.form, entries) {
                    (Form::Single, (Some(function), ..)) => call!((function)(
                        handle,
                        $(c_value!($value $kind $($T)?), $($(c_value!($value [$part]),)*)?)*
                        $($(c_value!($last $last_kind $($U)?),)*)?
                    )),
                    (Form::Strided, (_, Some(function), _)) => call!((function)(
                        handle,
                        $(
                            c_value!($value $kind $($T)?),
                            $($(c_value!($value [$part]),)* c_value!($value [stride]),)?
                        )*
                        index(plan.count as i64)?, $($(c_value!($last $last_kind $($U)?),)*)?
                    )),
                    (Form::List, (.., Some(function))) => call!((function)(
                        handle,
                        $(c_value!($value $kind $($T)?), $($(c_value!($value [$part]),)*)?)*
                        index(plan.count as i64)?, $($(c_value!($last $last_kind $($U)?),)*)?
                    )),
                    _ => unreachable!("a plan has one of the table's forms"),
                }
            }
        }
    }};
}

/// Declares the type of the tables whose routines take these arguments.
macro_rules! table_type {
    ($table:ident<$($G:ident),*>($($kind:ident $(<$T:ident>)?),*)) => {pastey::paste! {
        type [<$table Arguments>]<'r, $($G),*> = ($($kind $(<'r, $T>)?),*);
        pub(crate) type $table<$($G),*> =
            Table<unsafe fn((rocblas_handle, Plan), [<$table Arguments>]<'_, $($G),*>) -> Result<()>>;
    }};
}

macro_rules! signatures {
    ($($name:ident<$($G:ident),*>(
        $($argument:ident: $kind:ident $(<$T:ident>)? $([$($part:ident)*])?),*
        $(; $last:ident: $last_kind:ident<$U:ident>)?
    );)*) => {$(pastey::paste! {
        table_type!([<$name:camel>]<$($G),*>($($kind $(<$T>)?),* $(, $last_kind<$U>)?));
        function!($name<$($G),*> [<$name:camel>]($($argument),* $(, $last)?) => plain(
            $($argument: $kind $(<$T>)? $([$($part)*])?),* $(; $last: $last_kind<$U>)?
        ));
    })*};
}

#[inline]
fn index<I: TryFrom<i64>>(size: i64) -> Result<I> {
    let message = "a size is too large for this routine, whose sizes have 32 bits";
    I::try_from(size).map_err(|_| Error::new(ErrorKind::Overflow, message))
}

signatures! {
    axpy<F, T>(n: usize, alpha: Factor<F>, x: In<T>[lead], y: Out<T>[lead]);
    scal<F, T>(n: usize, alpha: Factor<F>, x: Out<T>[lead]);
    copy_vector<T>(n: usize, x: In<T>[lead], y: Out<T>[lead]);
    swap<T>(n: usize, x: Out<T>[lead], y: Out<T>[lead]);
    dot<T>(n: usize, x: In<T>[lead], y: In<T>[lead]; results: Results<T>);
    asum<T, R>(n: usize, x: In<T>[lead]; results: Results<R>);
    rot<T, R, S>(n: usize, x: Out<T>[lead], y: Out<T>[lead], c: Factor<R>, s: Factor<S>);
    rotm<T>(n: usize, x: Out<T>[lead], y: Out<T>[lead], parameters: In<T>[]);

    gemv<F, T, C>(op: Op, m: usize, n: usize,
        alpha: Factor<F>, a: In<T>[lead], x: In<T>[lead], beta: Factor<F>, y: Out<C>[lead]);
    gbmv<T>(op: Op, m: usize, n: usize, below: usize, above: usize,
        alpha: Factor<T>, a: In<T>[lead], x: In<T>[lead], beta: Factor<T>, y: Out<T>[lead]);
    symv<T>(fill: Fill, n: usize,
        alpha: Factor<T>, a: In<T>[lead], x: In<T>[lead], beta: Factor<T>, y: Out<T>[lead]);
    sbmv<T>(fill: Fill, n: usize, k: usize,
        alpha: Factor<T>, a: In<T>[lead], x: In<T>[lead], beta: Factor<T>, y: Out<T>[lead]);
    spmv<T>(fill: Fill, n: usize,
        alpha: Factor<T>, a: In<T>[], x: In<T>[lead], beta: Factor<T>, y: Out<T>[lead]);
    trmv<T>(fill: Fill, op: Op, unit: Diagonal, n: usize, a: In<T>[lead], x: Out<T>[lead]);
    tbmv<T>(fill: Fill, op: Op, unit: Diagonal, n: usize, k: usize, a: In<T>[lead], x: Out<T>[lead]);
    tpmv<T>(fill: Fill, op: Op, unit: Diagonal, n: usize, a: In<T>[], x: Out<T>[lead]);
    ger<T>(m: usize, n: usize, alpha: Factor<T>, x: In<T>[lead], y: In<T>[lead], a: Out<T>[lead]);
    syr<F, T>(fill: Fill, n: usize, alpha: Factor<F>, x: In<T>[lead], a: Out<T>[lead]);
    spr<F, T>(fill: Fill, n: usize, alpha: Factor<F>, x: In<T>[lead], a: Out<T>[]);
    syr2<T>(fill: Fill, n: usize, alpha: Factor<T>, x: In<T>[lead], y: In<T>[lead], a: Out<T>[lead]);
    spr2<T>(fill: Fill, n: usize, alpha: Factor<T>, x: In<T>[lead], y: In<T>[lead], a: Out<T>[]);

    gemm<F, T, C>(op_a: Op, op_b: Op, m: usize, n: usize, k: usize,
        alpha: Factor<F>, a: In<T>[lead], b: In<T>[lead], beta: Factor<F>, c: Out<C>[lead]);
    gemmt<T>(fill: Fill, op_a: Op, op_b: Op, n: usize, k: usize,
        alpha: Factor<T>, a: In<T>[lead], b: In<T>[lead], beta: Factor<T>, c: Out<T>[lead]);
    symm<T>(side: Side, fill: Fill, m: usize, n: usize,
        alpha: Factor<T>, a: In<T>[lead], b: In<T>[lead], beta: Factor<T>, c: Out<T>[lead]);
    syrk<F, T>(fill: Fill, op: Op, n: usize, k: usize,
        alpha: Factor<F>, a: In<T>[lead], beta: Factor<F>, c: Out<T>[lead]);
    syr2k<F, T>(fill: Fill, op: Op, n: usize, k: usize,
        alpha: Factor<T>, a: In<T>[lead], b: In<T>[lead], beta: Factor<F>, c: Out<T>[lead]);
    trmm<T>(side: Side, fill: Fill, op: Op, unit: Diagonal, m: usize, n: usize,
        alpha: Factor<T>, a: In<T>[lead], b: In<T>[lead], c: Out<T>[lead]);
    trsm<T>(side: Side, fill: Fill, op: Op, unit: Diagonal, m: usize, n: usize,
        alpha: Factor<T>, a: In<T>[lead], b: Out<T>[lead]);
    trtri<T>(fill: Fill, unit: Diagonal, n: usize, a: In<T>[lead], inverse: Out<T>[lead]);
    geam<T>(op_a: Op, op_b: Op, m: usize, n: usize,
        alpha: Factor<T>, a: In<T>[lead], beta: Factor<T>, b: In<T>[lead], c: Out<T>[lead]);
    dgmm<T>(side: Side, m: usize, n: usize, a: In<T>[lead], x: In<T>[lead], c: Out<T>[lead]);
}

// The `_ex` functions take the same arguments as the plain ones, but as untyped pointers that their
// types follow. The products take their output twice: for its old values, and for the new ones.
#[cfg(feature = "half")]
function!(axpy_ex<F, T> Axpy(n, alpha, x, y) => ex(
    n: usize, alpha: Factor<F>, [F::DATATYPE]: Type, x: In<T>[T lead], y: Out<T>[T lead];
    [F::DATATYPE]: Type
));
#[cfg(feature = "half")]
function!(scal_ex<F, T> Scal(n, alpha, x) => ex(
    n: usize, alpha: Factor<F>, [F::DATATYPE]: Type, x: Out<T>[T lead]; [F::DATATYPE]: Type
));
#[cfg(feature = "half")]
function!(dot_ex<T> Dot(n, x, y, results) => ex(
    n: usize, x: In<T>[T lead], y: In<T>[T lead];
    results: Results<T>, [T::DATATYPE]: Type, [Type::rocblas_datatype_f32_r]: Type
));
function!(gemm_ex<F, T, C> Gemm(op_a, op_b, m, n, k, alpha, a, b, beta, c) => ex(
    op_a: Op, op_b: Op, m: usize, n: usize, k: usize, alpha: Factor<F>, a: In<T>[T lead],
    b: In<T>[T lead], beta: Factor<F>, c: In<C>[C lead], c: Out<C>[C lead];
    [F::DATATYPE]: Type, [Algorithm::rocblas_gemm_algo_standard]: Algorithm, [0]: i32, [0]: u32
));
table_type!(GeamEx<T>(
    Op, Op, usize, usize, usize, Factor<T>, In<T>, In<T>, Factor<T>, Out<T>, Semiring
));
function!(geam_ex<T> GeamEx(op_a, op_b, m, n, k, alpha, a, b, beta, c, semiring) => ex(
    op_a: Op, op_b: Op, m: usize, n: usize, k: usize, alpha: Factor<T>, a: In<T>[T lead],
    b: In<T>[T lead], beta: Factor<T>, c: In<T>[T lead], c: Out<T>[T lead];
    [T::DATATYPE]: Type, semiring: Semiring
));
