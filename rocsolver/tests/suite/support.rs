//! Operands of every layout, with a guard around them.

use hip::{BatchView, BatchViewMut, Buffer, Complex64, Device, Stream, Strided};
use ndarray::{Array2, Array3, Axis};
use proptest::prelude::*;
use rocm_reference::{Layout, Scalar, lapack, sample, strategy};
use rocsolver::{Number, Solver};

pub(crate) fn solver() -> hip::Result<Solver> {
    Solver::new(&Device::best()?.new_stream()?)
}

pub(crate) trait Tested: Number<Real: Scalar> + Scalar {}

impl<T: Number<Real: Scalar> + Scalar> Tested for T {}

/// Lists generic tests once for each element type.
macro_rules! for_each_type {
    ($module:literal: $($test:ident),*) => {
        vec![$(
            testkit::Test::new(concat!($module, "::", stringify!($test), "::f32"), $test::<f32>),
            testkit::Test::new(concat!($module, "::", stringify!($test), "::f64"), $test::<f64>),
            testkit::Test::new(concat!($module, "::", stringify!($test), "::c32"), $test::<hip::Complex32>),
            testkit::Test::new(concat!($module, "::", stringify!($test), "::c64"), $test::<hip::Complex64>),
        )*]
    };
}

pub(crate) use for_each_type;

/// How a batch lies in a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    layout: Layout,
    step: usize,
    gap: usize,
    flipped: Option<usize>,
}

/// The sizes of a problem, and the placements of its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub count: usize,
    pub m: usize,
    pub n: usize,
    pub sides: usize,
    pub places: [Placement; 3],
    pub seed: u64,
}

/// Checks `test` on random cases, after fixed ones that a short run must not miss.
pub(crate) fn each_case(test: impl Fn(&Solver, Case) -> testkit::Outcome) -> testkit::Outcome {
    let solver = solver()?;
    let place = |order, step, flipped| Placement {
        layout: Layout::new(order, 1, 3),
        step,
        gap: 2,
        flipped,
    };
    let (rows, columns) = (ndarray::Order::RowMajor, ndarray::Order::ColumnMajor);
    let places = [
        place(rows, 1, None),
        place(columns, 1, None),
        place(rows, 2, Some(1)),
    ];
    let fixed = [
        [1, 4, 3, 2],
        [2, 2, 3, 1],
        [2, 2, 0, 1],
        [1, 1, 1, 1],
        [1, 0, 2, 1],
        [0, 2, 2, 0],
    ];
    // An emulator gets small problems, and no new layouts: each one compiles a kernel.
    let slow = testkit::under_runner();
    for [count, m, n, sides] in fixed.into_iter().take(if slow { 3 } else { fixed.len() }) {
        test(
            &solver,
            Case {
                count,
                m,
                n,
                sides,
                places,
                seed: 1,
            },
        )?;
    }
    let flipped = proptest::option::weighted(0.3, 0..3usize);
    let place = (strategy::layout(), 1..3usize, 0..4usize, flipped).prop_map(
        |(layout, step, gap, flipped)| Placement {
            layout,
            step,
            gap,
            flipped,
        },
    );
    let count = prop_oneof![1 => Just(0), 9 => 1..4usize];
    let places = match slow {
        true => Just(places).boxed(),
        false => proptest::array::uniform3(place).boxed(),
    };
    let cases = (
        count,
        strategy::shape(if slow { 4 } else { 10 }),
        strategy::extent(4),
        places,
        any::<u64>(),
    )
        .prop_map(|(count, (m, n), sides, places, seed)| Case {
            count,
            m,
            n,
            sides,
            places,
            seed,
        });
    testkit::property(40, cases, |case| test(&solver, case))
}

const GUARD: f64 = -777.0;

/// A batch on the device, in a buffer whose other elements are [`GUARD`].
pub(crate) struct Placed<T> {
    stream: Stream,
    buffer: Buffer<T>,
    shape: [usize; 3],
    strides: [isize; 3],
    offset: usize,
    positions: Array3<usize>,
}

impl<T: Tested> Placed<T> {
    pub(crate) fn new(solver: &Solver, place: Placement, values: &Array3<T>) -> hip::Result<Self> {
        let shape: [usize; 3] = values.dim().into();
        let (down, across) = place.layout.strides((shape[1], shape[2]));
        let between = (down * shape[1]).max(across * shape[2]) * place.step + place.gap;
        let steps = [between, down * place.step, across * place.step];
        let offset = place.layout.offset();
        let mut positions = Array3::from_shape_fn(shape, |(k, i, j)| {
            offset + k * steps[0] + i * steps[1] + j * steps[2]
        });
        let mut strides = steps.map(|step| step as isize);
        if let Some(axis) = place.flipped {
            positions.invert_axis(Axis(axis));
            strides[axis] = -strides[axis];
        }
        let mut host = vec![T::narrow(GUARD); offset + shape[0] * between + 4];
        positions
            .iter()
            .zip(values)
            .for_each(|(&at, &value)| host[at] = value);
        let stream = solver.stream().clone();
        let buffer = stream.upload(&host)?;
        Ok(Self {
            stream,
            buffer,
            shape,
            strides,
            offset,
            positions,
        })
    }

    /// An output, which starts as NaN.
    pub(crate) fn blank(solver: &Solver, place: Placement, shape: [usize; 3]) -> hip::Result<Self> {
        Self::new(
            solver,
            place,
            &Array3::from_elem(shape, T::narrow(f64::NAN)),
        )
    }

    pub(crate) fn view(&self) -> hip::Result<BatchView<'_, T>> {
        Strided::with_strides(self.buffer.slice(self.offset..)?, self.shape, self.strides)
    }

    pub(crate) fn view_mut(&mut self) -> hip::Result<BatchViewMut<'_, T>> {
        Strided::with_strides(
            self.buffer.slice_mut(self.offset..)?,
            self.shape,
            self.strides,
        )
    }

    /// Its values. It panics if anything around them has changed.
    pub(crate) fn read(&self) -> hip::Result<Array3<T>> {
        let (mut host, guard) = (self.stream.download(&self.buffer)?, T::narrow(GUARD));
        let values = (self.positions).mapv(|at| std::mem::replace(&mut host[at], guard));
        assert!(
            host.iter().all(|&x| x == guard),
            "memory around an operand was written"
        );
        Ok(values)
    }
}

/// What `routine` writes to an output of this placement and shape.
pub(crate) fn written<T: Tested>(
    solver: &Solver,
    place: Placement,
    shape: [usize; 3],
    routine: impl FnOnce(BatchViewMut<'_, T>) -> hip::Result<()>,
) -> hip::Result<Array3<T>> {
    let mut output = Placed::blank(solver, place, shape)?;
    routine(output.view_mut()?)?;
    output.read()
}

pub(crate) fn item<T: Clone>(batch: &Array3<T>, index: usize) -> Array2<T> {
    batch.index_axis(Axis(0), index).to_owned()
}

pub(crate) fn identity<T: Scalar>(n: usize) -> Array2<T> {
    Array2::<f64>::eye(n).mapv(T::narrow)
}

/// Positive definite matrices.
pub(crate) fn definite<T: Scalar>(count: usize, n: usize, seed: u64) -> Array3<T> {
    let mut batch: Array3<T> = sample::array([count, n, n], seed);
    for mut a in batch.outer_iter_mut() {
        let root = a.mapv(T::widen);
        let square = root.dot(&lapack::adjoint(&root)) + Array2::<Complex64>::eye(n);
        a.assign(&lapack::hermitian(&square.mapv(T::narrow)));
    }
    batch
}

/// `a` with NaN wherever a routine on Hermitian matrices must not look.
pub(crate) fn lower_only<T: Scalar>(a: &Array3<T>) -> Array3<T> {
    Array3::from_shape_fn(a.dim(), |at @ (_, i, j)| match i.cmp(&j) {
        std::cmp::Ordering::Greater => a[at],
        std::cmp::Ordering::Equal => T::narrow(Complex64::new(a[at].widen().re, f64::NAN)),
        std::cmp::Ordering::Less => T::narrow(f64::NAN),
    })
}
