//! The ways to combine many values into one.

use std::fmt;

use super::fault::{Fault, MAX_FIELDS};
use super::program::{Builtin, Function, Op, Use};
use super::scalar::Type;
use super::space::{Operand, Role};
use super::tape::{self, Value};
use super::values::{SEAL, Seal};
use super::{Expr, IntoValues, Numbers, Ordered, Values};

/// How to combine values `V`: [`Sum`], [`Min`], [`Max`], [`ArgMin`], [`ArgMax`] or a [`Fold`].
pub trait Reducer<V>: sealed::Reducer<V> {
    /// The result: an [`Expr`], or a tuple or an array of them.
    type Output: Values;

    #[doc(hidden)]
    fn finish(seal: Seal, state: Self::State) -> Self::Output;
}

pub(super) mod sealed {
    use super::{Seal, Use};

    pub trait Reducer<V> {
        /// Its fields may be wider than their Rust types say, until `finish`.
        type State: super::Values;
        const ACCEPTS_EMPTY: bool;
        /// The atomic operation that combines in the same way, if there is one.
        const ATOMIC: Option<Use> = None;

        fn lift(seal: Seal, value: V) -> Self::State;
        /// Its fields have the types that those of `like` have.
        fn identity(&self, seal: Seal, like: Self::State) -> Self::State;
        fn combine(self, seal: Seal, left: Self::State, right: Self::State) -> Self::State;
    }
}

/// Records a node for each field of `state`, with the field's number.
pub(super) fn for_fields<S: Values>(state: S, mut node: impl FnMut(u8, Value) -> Value) -> S {
    let mut next = 0u8;
    state.map_fields(SEAL, |value| {
        let field = next;
        next = next.saturating_add(1);
        node(field, value)
    })
}

/// The state that the generated code has under the name of `side`. It has the types of `like`.
pub(super) fn parameter<S: Values>(side: fn(u8) -> Op, like: S) -> S {
    for_fields(like, |field, value| tape::push(side(field), value.ty, &[]))
}

/// Yields `state`, and gives at least the bytes of the struct that holds it.
pub(super) fn yield_state<S: Values>(state: S) -> usize {
    let mut bytes = 0;
    for_fields(state, |field, value| {
        bytes += value.ty.size().max(8);
        tape::push(Op::Yield(field), value.ty, &[value])
    });
    tape::record(|tape| {
        tape.needs.state = tape.needs.state.max(bytes);
        (1..=8 * MAX_FIELDS)
            .contains(&bytes)
            .then_some(())
            .ok_or(Fault::Fields)
    });
    bytes
}

pub(super) fn function(function: Function, body: impl FnOnce()) {
    tape::record(|tape| tape.require_top_level());
    tape::region(Op::Function(function), Type::Bool, &[], |_| body());
}

/// Records a fault if `R` would add up integers of 8 or 16 bits in `state`.
pub(super) fn refuse_narrow_sum<V, R: Reducer<V>>(state: R::State) {
    if R::ATOMIC == Some(Use::Add) {
        for_fields(state, |_, value| {
            let is_narrow = value.ty.size() < 4;
            tape::record(|_| (!is_narrow).then_some(()).ok_or(Fault::NarrowSum(value.ty)));
            value
        });
    }
}

/// Yields the current element's `state`, and records the reducer's functions. Gives the bytes of a
/// state.
pub(super) fn record<V, R: Reducer<V>>(reducer: R, state: R::State) -> usize {
    refuse_narrow_sum::<V, R>(state);
    let bytes = yield_state(state);
    function(Function::Identity, || {
        _ = yield_state(reducer.identity(SEAL, state))
    });
    function(Function::Combine, || {
        let [left, right] = [Op::Left, Op::Right].map(|side| parameter(side, state));
        yield_state(reducer.combine(SEAL, left, right));
    });
    bytes
}

/// The same values, each in the type that arithmetic on it is done in.
fn computed<V: Values>(values: V) -> V {
    values.map_fields(SEAL, |value| value.cast(value.ty.computed()))
}

/// The same values, each in its Rust type again.
fn narrowed<V: Values>(state: V) -> V {
    let types = V::build(SEAL, &mut Value::refused);
    state.zip_fields(SEAL, types, &mut |value, like| value.cast(like.ty))
}

fn pairwise<V: Values>(function: Builtin, left: V, right: V) -> V {
    left.zip_fields(SEAL, right, &mut |a, b| {
        tape::push(Op::Builtin(function), a.ty, &[a, b])
    })
}

/// The sum of numbers, or of tuples or arrays of them. It is zero for no values, and the half
/// types add up in `f32`.
///
/// An integer sum for the host is made in 64 bits, and is an `Overflow` error if it does not fit a
/// narrower type. One that stays on the device wraps as `+` does, so there 8- and 16-bit integers are
/// refused: cast them first.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

impl<V: Numbers> Reducer<V> for Sum {
    type Output = V;

    fn finish(_: Seal, total: V) -> V {
        narrowed(total)
    }
}

impl<V: Numbers> sealed::Reducer<V> for Sum {
    type State = V;
    const ACCEPTS_EMPTY: bool = true;
    const ATOMIC: Option<Use> = Some(Use::Add);

    fn lift(_: Seal, value: V) -> V {
        computed(value)
    }

    fn identity(&self, seal: Seal, like: V) -> V {
        like.map_fields(seal, |value| tape::literal(value.ty, 0))
    }

    fn combine(self, _: Seal, left: V, right: V) -> V {
        pairwise(Builtin::Add, left, right)
    }
}

macro_rules! extremes {
    ($($(#[$doc:meta])* $name:ident, $(#[$place_doc:meta])* $place:ident: $function:ident, $beats:ident, $worst:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Ordered> Reducer<Expr<T>> for $name {
            type Output = Expr<T>;

            fn finish(_: Seal, best: Expr<T>) -> Expr<T> {
                narrowed(best)
            }
        }

        impl<T: Ordered> sealed::Reducer<Expr<T>> for $name {
            type State = Expr<T>;
            const ACCEPTS_EMPTY: bool = false;
            const ATOMIC: Option<Use> = Some(Use::$name);

            fn lift(_: Seal, value: Expr<T>) -> Expr<T> {
                computed(value)
            }

            fn identity(&self, _: Seal, _: Expr<T>) -> Expr<T> {
                computed(Expr::literal(T::$worst))
            }

            fn combine(self, _: Seal, left: Expr<T>, right: Expr<T>) -> Expr<T> {
                pairwise(Builtin::$function, left, right)
            }
        }

        $(#[$place_doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $place;

        impl<T: Ordered> Reducer<Expr<T>> for $place {
            type Output = Expr<usize>;

            fn finish(_: Seal, (_, position): Self::State) -> Expr<usize> {
                position
            }
        }

        impl<T: Ordered> sealed::Reducer<Expr<T>> for $place {
            type State = Indexed<T>;
            const ACCEPTS_EMPTY: bool = false;

            fn lift(_: Seal, value: Expr<T>) -> Indexed<T> {
                (value, position())
            }

            fn identity(&self, _: Seal, _: Indexed<T>) -> Indexed<T> {
                (Expr::literal(T::$worst), Expr::literal(usize::MAX))
            }

            fn combine(self, _: Seal, left: Indexed<T>, right: Indexed<T>) -> Indexed<T> {
                choose(left, right, left.0.$beats(right.0))
            }
        }
    )*};
}

/// The current element's row-major position in its row.
pub(super) fn position() -> Expr<usize> {
    Expr::wrap(tape::load(Operand::single(Role::Position, Type::U64)))
}

/// A value and its position.
type Indexed<T> = (Expr<T>, Expr<usize>);

/// The winner of the two: a NaN beats any number, and of equals the earlier one wins.
fn choose<T: Ordered>(left: Indexed<T>, right: Indexed<T>, left_beats: Expr<bool>) -> Indexed<T> {
    let (left_nan, right_nan) = (left.0.ne(left.0), right.0.ne(right.0));
    let tie = left.0.eq(right.0) | (left_nan & right_nan);
    let wins = tie.select(left.1.lt(right.1), left_beats | left_nan);
    (wins.select(left.0, right.0), wins.select(left.1, right.1))
}

extremes! {
    /// The smallest value, or NaN if there is one. No values are an error.
    Min,
    /// The position of the first NaN, or else of the first smallest value. No values are an error.
    ///
    /// It counts along the reduced axis, or in row-major order if all are reduced.
    ArgMin: Least, lt, GREATEST;
    /// The largest value, or NaN if there is one. No values are an error.
    Max,
    /// The position of the first NaN, or else of the first largest value. No values are an error.
    ///
    /// It counts along the reduced axis, or in row-major order if all are reduced.
    ArgMax: Greatest, gt, LEAST;
}

/// A reduction of your own, over one value or a tuple of them.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::{Expr, Fold};
///
/// type Range = (Expr<i32>, Expr<i32>);
/// let range = Fold::new((i32::MAX, i32::MIN), |a: Range, b| (a.0.min(b.0), a.1.max(b.1)));
/// let x = stream.upload(&[4, -2, 9])?;
/// assert_eq!(stream.reduce(range, &x, |x| (x, x))?, (-2, 9));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct Fold<H, F> {
    identity: H,
    combine: F,
}

impl<H, F> Fold<H, F> {
    /// Combines values with `combine`, in no particular order or grouping, and with `identity`
    /// any number of times. So `combine` should be associative and commutative, and `identity`
    /// change nothing. A scan keeps the order, so there it need not be commutative.
    pub fn new<V: Values<Host = H>>(identity: H, combine: F) -> Self
    where
        F: FnOnce(V, V) -> V,
    {
        Self { identity, combine }
    }
}

impl<V: Values<Host: Copy>, F: FnOnce(V, V) -> V> Reducer<V> for Fold<V::Host, F> {
    type Output = V;

    fn finish(_: Seal, state: V) -> V {
        state
    }
}

impl<V: Values<Host: Copy>, F: FnOnce(V, V) -> V> sealed::Reducer<V> for Fold<V::Host, F> {
    type State = V;
    const ACCEPTS_EMPTY: bool = true;

    fn lift(_: Seal, value: V) -> V {
        value
    }

    fn identity(&self, _: Seal, _: V) -> V {
        self.identity.into_values()
    }

    fn combine(self, _: Seal, left: V, right: V) -> V {
        (self.combine)(left, right)
    }
}

impl<H: fmt::Debug, F> fmt::Debug for Fold<H, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fold")
            .field("identity", &self.identity)
            .finish_non_exhaustive()
    }
}
