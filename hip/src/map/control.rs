//! Loops and branches.

use super::program::Op;
use super::scalar::Type;
use super::tape::{self, Value};
use super::values::SEAL;
use super::{Expr, Integer, IntoExpr, IntoValues, Values};

/// Variables that hold a `V` while regions open and end.
#[derive(Clone, Copy)]
struct Variables<V>(V);

impl<V: Values> Variables<V> {
    fn declare() -> Self {
        Self(V::build(SEAL, &mut |ty| tape::push(Op::Variable, ty, &[])))
    }

    fn get(self) -> V {
        (self.0).map_fields(SEAL, |variable| {
            tape::push(Op::Get, variable.ty, &[variable])
        })
    }

    fn set(self, values: V) {
        let mut set = |variable: Value, value| tape::push(Op::Set, variable.ty, &[variable, value]);
        self.0.zip_fields(SEAL, values, &mut set);
    }
}

/// The numbers from `first` up to `last`, without it, that are also from 0 up to `limit`.
///
/// The ends may come from the data, and be of any integer types. `limit` is the host's, so that
/// the loop ends soon whatever the data are: usually it is the length of the table that is read.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::{gather, range};
///
/// let (values, ends) = (stream.upload(&[1, 2, 3, 4])?, stream.upload(&[0u32, 3, 3, 4])?);
/// let inputs = (ends.slice(..3)?, ends.slice(1..)?, gather(&values));
/// let sums = stream.map_new(inputs, |(first, last, values)| {
///     range(first, last, values.len()).fold(0, |sum, j| sum + values.get_or(j, 0))
/// })?;
/// assert_eq!(stream.download(&sums)?, [6, 0, 4]);
/// # Ok(()) }
/// ```
pub fn range(
    first: impl IntoExpr<Scalar: Integer>,
    last: impl IntoExpr<Scalar: Integer>,
    limit: usize,
) -> Range {
    fn clip<I: Integer>(end: Expr<I>, limit: Expr<usize>) -> Value {
        end.max(Expr::<I>::zero()).cast::<usize>().min(limit).value
    }
    let (ty, most) = (counter(limit), Expr::from(limit));
    Range {
        first: clip(first.into_expr(), most).cast(ty),
        last: clip(last.into_expr(), most).cast(ty),
        limit,
    }
}

/// The numbers from 0 up to `count`.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::repeat;
///
/// // The steps of the Collatz sequence, if there are at most 1000.
/// let starts = stream.upload(&[1u32, 6, 27])?;
/// let steps = stream.map_new(&starts, |start| {
///     let (_, steps) = repeat(1000).fold_while(
///         (start, 0),
///         |(n, _)| n.ne(1),
///         |(n, steps), _| ((n & 1).eq(0).select(n >> 1, 3 * n + 1), steps + 1),
///     );
///     steps
/// })?;
/// assert_eq!(stream.download(&steps)?, [0, 8, 111]);
/// # Ok(()) }
/// ```
pub fn repeat(count: usize) -> Range {
    let ty = counter(count);
    Range {
        first: tape::literal(ty, 0),
        last: tape::scalar(ty, [count as u64, 0]),
        limit: count,
    }
}

/// The type that counts up to `limit`. Devices count in 32 bits much faster.
fn counter(limit: usize) -> Type {
    if u32::try_from(limit).is_ok() {
        Type::U32
    } else {
        Type::U64
    }
}

/// The turns of a loop on the device, from [`range`] or [`repeat`].
///
/// Its body is recorded once, so it must pass on through its state whatever changes from one turn
/// to the next. A value that the body makes cannot be used after the loop in any other way.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Range {
    first: Value,
    last: Value,
    /// `last` is at most this.
    limit: usize,
}

impl Range {
    /// Starts from `initial`, replaces the state by `step(state, number)` for each number in turn,
    /// and gives the last state.
    pub fn fold<V: Values>(
        self,
        initial: impl IntoValues<Values = V>,
        step: impl FnOnce(V, Expr<usize>) -> V,
    ) -> V {
        let state = Variables::declare();
        state.set(initial.into_values());
        tape::region(
            Op::Loop,
            self.first.ty,
            &[self.first, self.last],
            |number| {
                tape::note_limit(number, self.limit);
                state.set(step(state.get(), Expr::wrap(number.cast(Type::U64))));
            },
        );
        state.get()
    }

    /// As [`Self::fold`], but stops before the first turn whose state fails `goes_on`.
    pub fn fold_while<V: Values>(
        self,
        initial: impl IntoValues<Values = V>,
        goes_on: impl FnOnce(V) -> Expr<bool>,
        step: impl FnOnce(V, Expr<usize>) -> V,
    ) -> V {
        self.fold(initial, |state, number| {
            tape::push(Op::While, Type::Bool, &[goes_on(state).value]);
            step(state, number)
        })
    }

    /// Runs `step` for each number in turn, for what it [scatters](super::Sink).
    pub fn for_each(self, step: impl FnOnce(Expr<usize>)) {
        self.fold((), |(), number| step(number));
    }
}

impl Expr<bool> {
    /// What `then` gives where it is true, and what `otherwise` gives where it is not.
    ///
    /// Unlike [`select`](Self::select), the device does the work of only one, and the results may
    /// be tuples or arrays.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = stream.upload(&[9.0f32, -1.0])?;
    /// let roots = stream.map_new(&x, |x| x.ge(0.0).branch(|| x.sqrt(), || 0.0))?;
    /// assert_eq!(stream.download(&roots)?, [3.0, 0.0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "if", alias = "cond")]
    pub fn branch<A: IntoValues, B: IntoValues<Values = A::Values>>(
        self,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> A::Values {
        let result = Variables::<A::Values>::declare();
        tape::region(Op::If, Type::Bool, &[self.value], |_| {
            result.set(then().into_values())
        });
        tape::region(Op::Else, Type::Bool, &[], |_| {
            result.set(otherwise().into_values())
        });
        result.get()
    }

    /// Runs `effect` only where it is true, for what it [scatters](super::Sink).
    pub fn then(self, effect: impl FnOnce()) {
        self.branch(effect, || ());
    }
}
