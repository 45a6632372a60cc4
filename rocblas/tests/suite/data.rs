//! Operands for a [`Trial`]: in any layout, with NaN all around them.

use hip::storage::Storage;
use hip::{Buffer, Order, Span, Strided};
use ndarray::{Array2, ArrayView1, ArrayView2, Dimension};
use rocblas::{Matrices, MatricesMut, Number, Operand, Scalar, Vectors, VectorsMut};
use rocm_reference::blas::Triangle;
use rocm_reference::{Expected, assert_close, sample};

use crate::trial::{Form, Trial};

#[allow(non_camel_case_types)]
pub(crate) type c32 = hip::Complex32;
#[allow(non_camel_case_types)]
pub(crate) type c64 = hip::Complex64;

pub(crate) trait Value: Number + rocm_reference::Scalar {
    fn nan() -> Self {
        Self::narrow(c64::new(f64::NAN, f64::NAN))
    }

    fn is_complex() -> bool {
        <Self as rocm_reference::Scalar>::IS_COMPLEX
    }
}

impl<T: Number + rocm_reference::Scalar> Value for T {}

/// Where the items of an operand lie in its buffer. A vector is one column.
#[derive(Clone, Copy)]
struct Placement {
    form: Form,
    count: usize,
    shape: [usize; 2],
    strides: [isize; 2],
    /// The unused elements before each item.
    gap: usize,
}

impl Placement {
    /// The elements that an item takes up, with its gap.
    fn step(&self) -> usize {
        let reach = |axis: usize| self.shape[axis] * self.strides[axis].unsigned_abs();
        self.gap + reach(0).max(reach(1)) + 1
    }

    fn position(&self, item: usize, (i, j): (usize, usize)) -> usize {
        let item = if self.form == Form::Reversed {
            self.count - 1 - item
        } else {
            item
        };
        let i = if self.strides[0] < 0 {
            self.shape[0] - 1 - i
        } else {
            i
        };
        item * self.step()
            + self.gap
            + i * self.strides[0].unsigned_abs()
            + j * self.strides[1] as usize
    }

    /// The operand of `N` axes, or of `M` for a strided batch, over `parts`: the items of a list,
    /// or else the whole buffer, without the first gap.
    fn operand<T: Value, S: Storage, const N: usize, const M: usize>(
        &self,
        parts: Vec<Span<T, S>>,
    ) -> Operand<T, S, N>
    where
        Operand<T, S, N>: From<Strided<T, S, N>> + From<Strided<T, S, M>>,
    {
        let shape = [self.count, self.shape[0], self.shape[1]];
        let step = self.step() as isize * if self.form == Form::Reversed { -1 } else { 1 };
        let strides = [step, self.strides[0], self.strides[1]];
        fn axes<X: Copy, const L: usize>(all: &[X]) -> [X; L] {
            std::array::from_fn(|axis| all[axis])
        }
        let item = |part| {
            Strided::<T, S, N>::with_strides(part, axes(&shape[1..]), axes(&strides[1..])).unwrap()
        };
        let mut parts = parts.into_iter();
        match self.form {
            Form::List => Operand::list(parts.map(item)),
            Form::One => item(parts.next().unwrap()).into(),
            _ => Strided::<T, S, M>::with_strides(
                parts.next().unwrap(),
                axes(&shape),
                axes(&strides),
            )
            .unwrap()
            .into(),
        }
    }

    /// The size and number of those parts.
    fn parts(&self, len: usize) -> (usize, usize) {
        match self.form {
            Form::List => (self.step(), self.count),
            _ => (len, 1),
        }
    }
}

/// An operand that is still on the host.
pub(crate) struct Draft<'t, T> {
    trial: &'t Trial<'t>,
    strides: [isize; 2],
    items: Vec<Array2<T>>,
}

impl<'t> Trial<'t> {
    fn draft<T: Value>(
        &'t self,
        (rows, columns): (usize, usize),
        strides: [isize; 2],
    ) -> Draft<'t, T> {
        let items = (0..self.count.max(1)).map(|_| sample::matrix(rows, columns, self.seed()));
        Draft {
            trial: self,
            strides,
            items: items.collect(),
        }
    }

    pub(crate) fn vector<T: Value>(&'t self, len: usize) -> Draft<'t, T> {
        self.draft((len, 1), [[1, 1, 3, -1, -2][self.below(5)], 1])
    }

    /// A vector whose stride is at most `most`, and positive.
    pub(crate) fn forward<T: Value>(&'t self, len: usize, most: usize) -> Draft<'t, T> {
        self.draft((len, 1), [1 + self.below(most) as isize, 1])
    }

    pub(crate) fn matrix<T: Value>(
        &'t self,
        rows: usize,
        columns: usize,
        order: Order,
    ) -> Draft<'t, T> {
        let lead = |inner: usize| (inner.max(1) + [0, 0, 1, 5][self.below(4)]) as isize;
        let strides = match order {
            Order::RowMajor => [lead(columns), 1],
            Order::ColumnMajor => [1, lead(rows)],
        };
        self.draft((rows, columns), strides)
    }

    /// A factor, which is often one that libraries treat apart.
    pub(crate) fn factor<T: Value>(&self) -> Factor<T> {
        let special = [0.0, 1.0, -1.0].get(self.below(6)).map(|&it| T::narrow(it));
        self.exactly(special.unwrap_or(sample::vector(1, self.seed())[0]))
    }

    pub(crate) fn exactly<T: Value>(&self, value: T) -> Factor<T> {
        let upload = || {
            self.blas
                .stream()
                .upload(&vec![value; self.size(1)])
                .unwrap()
        };
        Factor {
            value,
            buffer: self.on_device.then(upload),
        }
    }
}

impl<T: Value> Draft<'_, T> {
    /// Replaces each item by one of the same shape.
    pub(crate) fn each(mut self, change: &dyn Fn(usize, &Array2<T>) -> Array2<T>) -> Self {
        self.items = self
            .items
            .iter()
            .enumerate()
            .map(|(item, it)| change(item, it))
            .collect();
        self
    }

    pub(crate) fn edit(self, change: &dyn Fn((usize, usize), c64) -> c64) -> Self {
        self.each(&|_, it| {
            Array2::from_shape_fn(it.dim(), |at| T::narrow(change(at, it[at].widen())))
        })
    }

    /// Puts NaN where the routine must not look.
    pub(crate) fn hide(self, hidden: &dyn Fn((usize, usize)) -> bool) -> Self {
        self.edit(&|at, x| if hidden(at) { T::nan().widen() } else { x })
    }

    /// Hides all of it if its factor is zero.
    pub(crate) fn times<F: Value>(self, factor: &Factor<F>) -> Self {
        self.hide(&|_| factor.value == F::default())
    }

    /// Hides the other triangle.
    pub(crate) fn half(self, half: Triangle) -> Self {
        self.hide(&|at| !half.contains(at))
    }

    /// Uploads it as an input, which now and then is one for the whole batch.
    pub(crate) fn input(self) -> Data<T> {
        let shared = self.trial.count > 0 && self.trial.below(4) == 0;
        self.upload(shared)
    }

    /// Uploads it with an item of its own for each of the batch.
    pub(crate) fn output(self) -> Data<T> {
        self.upload(false)
    }

    fn upload(mut self, shared: bool) -> Data<T> {
        let (trial, shape) = (self.trial, self.items[0].dim().into());
        let (form, count) = if shared {
            (Form::One, 1)
        } else {
            (trial.form, trial.count)
        };
        let place = Placement {
            form,
            count,
            shape,
            strides: self.strides,
            gap: trial.below(4),
        };
        self.items.truncate(count);
        let mut before = vec![T::nan(); place.step() * (count + 1)];
        for (item, values) in self.items.iter().enumerate() {
            values
                .indexed_iter()
                .for_each(|(at, &x)| before[place.position(item, at)] = x);
        }
        let buffer = trial.blas.stream().upload(&before).unwrap();
        Data {
            place,
            items: self.items,
            before,
            buffer,
        }
    }
}

/// An operand on the device, and what it held before the call.
pub(crate) struct Data<T> {
    place: Placement,
    items: Vec<Array2<T>>,
    before: Vec<T>,
    buffer: Buffer<T>,
}

impl<T: Value> Data<T> {
    pub(crate) fn at(&self, item: usize) -> ArrayView2<'_, T> {
        self.items[item % self.items.len()].view()
    }

    /// An element, or zero where there is none.
    pub(crate) fn get(&self, item: usize, at: (usize, usize)) -> T {
        self.items
            .get(item)
            .and_then(|it| it.get(at))
            .copied()
            .unwrap_or_default()
    }

    pub(crate) fn column(&self, item: usize) -> ArrayView1<'_, T> {
        self.items[item % self.items.len()].column(0)
    }

    fn parts(&self) -> Vec<hip::Slice<'_, T>> {
        let (size, count) = self.place.parts(self.buffer.len());
        let part = |index| {
            self.buffer
                .slice(index * size + self.place.gap..(index + 1) * size)
                .unwrap()
        };
        (0..count).map(part).collect()
    }

    fn parts_mut(&mut self) -> Vec<hip::SliceMut<'_, T>> {
        let ((size, count), gap) = (self.place.parts(self.buffer.len()), self.place.gap);
        let chunks = self.buffer.chunks_mut(size).unwrap().take(count);
        chunks.map(|part| part.into_slice(gap..).unwrap()).collect()
    }

    pub(crate) fn vectors(&self) -> Vectors<'_, T> {
        self.place.operand::<_, _, 1, 2>(self.parts())
    }

    pub(crate) fn vectors_mut(&mut self) -> VectorsMut<'_, T> {
        { self.place }.operand::<_, _, 1, 2>(self.parts_mut())
    }

    pub(crate) fn matrices(&self) -> Matrices<'_, T> {
        self.place.operand::<_, _, 2, 3>(self.parts())
    }

    pub(crate) fn matrices_mut(&mut self) -> MatricesMut<'_, T> {
        { self.place }.operand::<_, _, 2, 3>(self.parts_mut())
    }

    /// The items as they are now. Everything around them must be as it was.
    pub(crate) fn after(&self, trial: &Trial<'_>) -> Vec<Array2<T>> {
        let mut now = trial.blas.stream().download(&self.buffer).unwrap();
        let items = self.items.iter().enumerate().map(|(item, old)| {
            Array2::from_shape_fn(old.dim(), |at| {
                std::mem::replace(&mut now[self.place.position(item, at)], old[at])
            })
        });
        let (items, bytes) = (items.collect(), bytemuck::cast_slice::<T, u8>);
        assert!(
            bytes(&now) == bytes(&self.before),
            "memory beside the output has changed"
        );
        items
    }

    pub(crate) fn check<D: Dimension>(
        &self,
        trial: &Trial<'_>,
        expected: &dyn Fn(usize) -> Expected<D>,
    ) -> Option<()> {
        for (item, found) in self.after(trial).into_iter().enumerate() {
            let expected = expected(item);
            assert_close(
                &found
                    .into_shape_with_order(expected.values().raw_dim())
                    .unwrap(),
                &expected,
            );
        }
        Some(())
    }
}

pub(crate) struct Factor<T> {
    pub(crate) value: T,
    buffer: Option<Buffer<T>>,
}

impl<T: Value> Factor<T> {
    pub(crate) fn get(&self) -> Scalar<'_, T> {
        self.buffer.as_ref().map_or(self.value.into(), Scalar::from)
    }
}

/// `$kind::upper` or `$kind::lower` of an operand.
macro_rules! half {
    ($kind:ident, $half:expr, $operand:expr) => {
        match $half {
            rocm_reference::blas::Triangle::Upper => rocblas::$kind::upper($operand),
            rocm_reference::blas::Triangle::Lower => rocblas::$kind::lower($operand),
        }
    };
}
pub(crate) use half;
