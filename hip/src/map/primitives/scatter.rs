//! Combining values into an array at computed indices, reproducibly.
//!
//! Atomic operations do it where their order cannot matter. Otherwise a stable sort brings each
//! element's values together, a segmented scan combines them, and one thread writes the element.

use super::rows::{Rows, reshaped};
use super::runs::Key;
use super::scan::Segmented;
use crate::map::grid::{Grid, coordinates};
use crate::map::program::Use;
use crate::map::reducer::refuse_narrow_sum;
use crate::map::row::ROW;
use crate::map::space::{Operand, Role};
use crate::map::tape::{self, Trace};
use crate::map::values::SEAL;
use crate::map::{
    Expr, Fold, Index, Inputs, Integer, Like, Max, Min, Number, Ordered, Reducer, Scatter, Stored,
    Sum, elementwise,
};
use crate::{Buffer, Result, Stream, TensorViewMut};

/// How [`Stream::scatter`] combines values of type `T` with an element: [`Sum`], [`Min`], [`Max`],
/// [`Store`], or a [`Fold`] over one value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot scatter values of type `{T}`",
    note = "use `Sum`, `Min`, `Max`, `Store`, or a `Fold` over one value of that type"
)]
pub trait Combiner<T>: sealed::Combiner<T> {}

mod sealed {
    use super::{Expr, Use};

    pub trait Combiner<T> {
        /// The atomic operation that gives the same bits in any order, if there is one.
        fn atomic() -> Option<Use>;

        /// Records the faults of combining values like this one.
        fn check(value: Expr<T>);

        /// Combines each run of sorted values. The result takes an element's old value to its new
        /// one, at the end of a run.
        fn combine_runs(
            self,
            is_head: Expr<bool>,
            value: Expr<T>,
        ) -> impl FnOnce(Expr<T>) -> Expr<T>;
    }
}

/// For [`Stream::scatter`], replaces an element by the last of its values in row-major order.
#[derive(Clone, Copy, Debug)]
pub struct Store;

impl<T: Stored> Combiner<T> for Store {}

impl<T: Stored> sealed::Combiner<T> for Store {
    fn atomic() -> Option<Use> {
        None
    }

    fn check(_: Expr<T>) {}

    fn combine_runs(self, _: Expr<bool>, value: Expr<T>) -> impl FnOnce(Expr<T>) -> Expr<T> {
        move |_| value
    }
}

impl<T: Number> Combiner<T> for Sum {}
impl<T: Ordered> Combiner<T> for Min {}
impl<T: Ordered> Combiner<T> for Max {}
impl<T: Stored, F: Clone + FnOnce(Expr<T>, Expr<T>) -> Expr<T>> Combiner<T> for Fold<T, F> {}

impl<T: Stored, R: Clone + Reducer<Expr<T>, Output = Expr<T>>> sealed::Combiner<T> for R {
    fn atomic() -> Option<Use> {
        R::ATOMIC.filter(|&mode| mode != Use::Add || T::TYPE.is_integer())
    }

    fn check(value: Expr<T>) {
        refuse_narrow_sum::<_, R>(R::lift(SEAL, value));
    }

    fn combine_runs(self, is_head: Expr<bool>, value: Expr<T>) -> impl FnOnce(Expr<T>) -> Expr<T> {
        let (_, run) = ROW.scan(Segmented(self.clone()), (is_head, value));
        move |old| R::finish(SEAL, self.combine(SEAL, R::lift(SEAL, old), run))
    }
}

/// Values, and the row-major positions in the output that they go to.
type Pairs<K, T> = (Buffer<K>, Buffer<T>);

impl Stream {
    /// Combines each `(index, value)` that `function` gives into the element of `output` at `index`.
    /// An index out of range writes nothing.
    ///
    /// The result is reproducible. [`Min`], [`Max`] and an integer [`Sum`] take one kernel. Any other
    /// combiner sorts the values in scratch memory first, and then combines those of each element
    /// in row-major order, after the element's own. [`add_unordered`](crate::map::add_unordered) and
    /// [`store_unordered`](crate::map::store_unordered) are faster, and not reproducible.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (account, amount) = (stream.upload(&[1, 0, 1, 9])?, stream.upload(&[2.5f32, 1.0, 4.0, 8.0])?);
    /// let mut balance = stream.upload(&[10.0f32, 20.0])?;
    /// stream.scatter(hip::map::Sum, (&account, &amount), &mut balance, |pair| pair)?;
    /// assert_eq!(stream.download(&balance)?, [11.0, 26.5]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`]; for a [`Sum`] of 8- or 16-bit integers; if memory runs out.
    #[doc(alias = "scatter_add", alias = "index_add", alias = "index_put")]
    pub fn scatter<'a, T, R, I, X, V, const N: usize>(
        &self,
        combiner: R,
        inputs: I,
        output: impl Into<TensorViewMut<'a, T, N>>,
        function: impl FnOnce(I::Values) -> (X, V),
    ) -> Result<()>
    where
        T: Stored,
        R: Combiner<T>,
        I: Inputs,
        X: Index<N>,
        V: Like<T>,
    {
        let output = output.into();
        let function = |inputs| {
            let (index, value) = function(inputs);
            let value = value.to_expr();
            R::check(value);
            (index, value)
        };
        if let Some(mode) = R::atomic() {
            return self.for_each((inputs, Scatter::new(output, mode)), |(inputs, output)| {
                let (index, value) = function(inputs);
                output.put(index, value);
            });
        }
        let shape = output.shape();
        if u32::try_from(output.len()).is_ok() {
            let pairs = self.sorted_pairs::<u32, _, _, _, N>(inputs, shape, function)?;
            self.combine_pairs(combiner, &pairs, output)
        } else {
            let pairs = self.sorted_pairs::<u64, _, _, _, N>(inputs, shape, function)?;
            self.combine_pairs(combiner, &pairs, output)
        }
    }

    /// An index that is not in `shape` gets the position just past the end, which fits a `K`.
    fn sorted_pairs<K: Integer + Into<u64>, T: Stored, I: Inputs, X: Index<N>, const N: usize>(
        &self,
        inputs: I,
        shape: [usize; N],
        function: impl FnOnce(I::Values) -> (X, Expr<T>),
    ) -> Result<Pairs<K, T>> {
        let trace = Trace::begin()?;
        let (index, value) = function(inputs.load(&trace));
        let (mut position, mut is_inside) = (Expr::<usize>::zero(), Expr::literal(true));
        for (coordinate, len) in coordinates(index).into_iter().zip(shape) {
            let coordinate = Expr::<u64>::wrap(coordinate.cast(crate::map::Type::U64)).cast();
            position = position * len + coordinate;
            is_inside &= Expr::<usize>::lt(coordinate, len);
        }
        let end: usize = shape.iter().product();
        let position = is_inside.select(position, end).cast::<K>();

        let given = trace.shape()?;
        let len = given.iter().product();
        // SAFETY: the map below writes all of the first pairs before the sort reads them, and the
        // sort writes all of the second. They are dropped if either fails.
        let allocate = || unsafe { Result::Ok((self.uninit::<K>(len)?, self.uninit::<T>(len)?)) };
        let (mut pairs, mut sorted) = (allocate()?, allocate()?);
        let positions = reshaped(pairs.0.as_slice(), given, Role::Output);
        tape::store(positions, position.value);
        let values = reshaped(pairs.1.as_slice(), given, Role::Output);
        tape::store(values, value.value);
        elementwise::launch(self, trace, &(inputs, &mut pairs.0, &mut pairs.1))?;
        self.sort_by_low_bits(
            end.max(1).ilog2() + 1,
            (pairs.0.as_slice(), pairs.1.as_slice()),
            (sorted.0.as_slice_mut(), sorted.1.as_slice_mut()),
        )?;
        Ok(sorted)
    }

    fn combine_pairs<K: Integer, T: Stored, const N: usize>(
        &self,
        combiner: impl Combiner<T>,
        (positions, values): &Pairs<K, T>,
        output: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        let (key, value) = (Key::load(&trace, positions.into()), values.load(&trace));
        let rows = Rows::new(&trace, None)?;
        let update = combiner.combine_runs(key.is_head(&rows), value);
        let grid = Grid::new(Operand::array(output.view(), Role::Output), Use::Place);
        let is_inside = key.own.cast::<usize>().lt(output.len());
        (key.is_tail(&rows) & is_inside).then(|| {
            let (mut index, mut rest) = ([key.own; N], key.own);
            for (axis, len) in grid.shape::<N>().into_iter().enumerate().rev() {
                let len = len.cast::<K>();
                index[axis] = if axis == 0 { rest } else { rest % len };
                rest /= len;
            }
            let index = coordinates(index);
            grid.put(&index, None, update(grid.get_or(&index, value)).value);
        });
        rows.launch(self, trace, &(positions, values, output))
    }
}
