//! Copies and fills between any layouts agree with ndarray, and touch nothing else.

use hip::storage::Storage;
use hip::{Batch, Element, ErrorKind, Matrix, Strided};
use ndarray::{Array3, ArrayViewMut3, Axis, Slice};
use proptest::prelude::*;
use testkit::{Outcome, assert_error};

use crate::support::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        copies_match_ndarray,
        fills_match_ndarray,
        host_transfers_match_ndarray,
        wrong_shapes_name_both,
        cpu_only(blocks_take_one_call),
        cpu_only(tall_blocks_are_copied_in_parts),
    ]
}

/// How one axis of a view lies in its parent.
#[derive(Clone, Copy, Debug)]
struct Placing {
    before: usize,
    after: usize,
    step: usize,
    flipped: bool,
}

/// How a view lies in its parent: the view's axis `i` is the parent's `axes[i]`.
#[derive(Clone, Copy, Debug)]
struct Window {
    axes: [usize; 3],
    placings: [Placing; 3],
}

fn windows() -> impl Strategy<Value = Window> {
    let odd = (0..2usize, 0..2usize, 1..3usize, any::<bool>());
    let placing =
        prop_oneof![Just((0, 0, 1, false)), odd].prop_map(|(before, after, step, flipped)| {
            Placing {
                before,
                after,
                step,
                flipped,
            }
        });
    let axes = prop_oneof![Just([0, 1, 2]), Just([0, 1, 2]).prop_shuffle()];
    (axes, prop::array::uniform3(placing)).prop_map(|(axes, placings)| Window { axes, placings })
}

fn shapes() -> impl Strategy<Value = [usize; 3]> {
    prop::array::uniform3(prop_oneof![1 => Just(0), 15 => 1..5usize])
}

impl Window {
    fn parent<T>(&self, shape: [usize; 3], value: impl Fn(usize) -> T) -> Array3<T> {
        let mut outer = [0; 3];
        for ((axis, at), len) in self.axes.into_iter().zip(self.placings).zip(shape) {
            outer[axis] = at.before + len * at.step + at.after;
        }
        Array3::from_shape_vec(outer, (0..outer.iter().product()).map(value).collect()).unwrap()
    }

    fn on_host<'a, T>(&self, parent: &'a mut Array3<T>) -> ArrayViewMut3<'a, T> {
        let mut view = parent.view_mut().permuted_axes(self.axes);
        for (axis, at) in self.placings.into_iter().enumerate() {
            let range = at.before..view.len_of(Axis(axis)) - at.after;
            view.slice_axis_inplace(Axis(axis), Slice::from(range).step_by(at.step as isize));
            if at.flipped {
                view.invert_axis(Axis(axis));
            }
        }
        view
    }

    fn on_device<T: Element, S: Storage>(
        &self,
        parent: Strided<T, S, 3>,
    ) -> hip::Result<Strided<T, S, 3>> {
        let mut view = parent.permute(self.axes)?;
        for (axis, at) in self.placings.into_iter().enumerate() {
            let range = at.before..view.shape()[axis] - at.after;
            view = view.narrow(axis, range)?.step_by(axis, at.step)?;
            if at.flipped {
                view = view.flip(axis)?;
            }
        }
        Ok(view)
    }
}

fn copies_match_ndarray() -> Outcome {
    let stream = stream()?;
    testkit::property(
        300,
        (shapes(), windows(), windows()),
        |(shape, from, to)| {
            let mut source = from.parent(shape, |index| index as u16);
            let mut target = to.parent(shape, |_| u16::MAX);
            let on_device = Batch::upload(&stream, &source)?;
            let mut copied = Batch::upload(&stream, &target)?;
            stream.copy(
                from.on_device(on_device.view())?,
                to.on_device(copied.view_mut())?,
            )?;
            to.on_host(&mut target).assign(&from.on_host(&mut source));
            assert_eq!(copied.download(&stream)?, target);
            Ok(())
        },
    )
}

fn fills_match_ndarray() -> Outcome {
    fn check<T: Element + PartialEq + std::fmt::Debug>(
        stream: &hip::Stream,
        (shape, window): ([usize; 3], Window),
        value: T,
    ) -> Outcome {
        let mut expected = window.parent(shape, |_| T::zeroed());
        let mut filled = Batch::upload(stream, &expected)?;
        stream.fill(window.on_device(filled.view_mut())?, value)?;
        window.on_host(&mut expected).fill(value);
        assert_eq!(filled.download(stream)?, expected);
        Ok(())
    }
    let stream = stream()?;
    testkit::property(
        300,
        ((shapes(), windows()), 0..6),
        |(view, kind)| match kind {
            0 => check(&stream, view, 7u8),
            1 => check(&stream, view, 0x0102u16),
            2 => check(&stream, view, [1u8, 2, 3]),
            3 => check(&stream, view, 0.1f32),
            4 => check(&stream, view, [0.1f32; 2]),
            _ => check(&stream, view, 0.1f64),
        },
    )
}

fn host_transfers_match_ndarray() -> Outcome {
    let stream = stream()?;
    testkit::property(300, (shapes(), windows()), |(shape, window)| {
        let mut expected = window.parent(shape, |_| -1);
        let mut on_device = Batch::upload(&stream, &expected)?;
        let values: Vec<i32> = (0..).take(shape.iter().product()).collect();
        stream.upload_into(&values, window.on_device(on_device.view_mut())?)?;
        window
            .on_host(&mut expected)
            .assign(&Array3::from_shape_vec(shape, values.clone())?);
        assert_eq!(on_device.download(&stream)?, expected);

        let mut back = vec![0; values.len()];
        stream.download_into(window.on_device(on_device.view())?, &mut back)?;
        assert_eq!(back, values);
        Ok(())
    })
}

fn wrong_shapes_name_both() -> Outcome {
    let stream = stream()?;
    let (wide, mut tall) = (
        Matrix::<u8>::zeros(&stream, 2, 3)?,
        Matrix::zeros(&stream, 3, 2)?,
    );
    let mismatch = ErrorKind::ShapeMismatch;
    assert_error(
        stream.copy(&wide, &mut tall),
        mismatch,
        &["[2, 3]", "[3, 2]"],
    );
    assert_error(
        stream.upload_into(&[1; 7], &mut tall),
        mismatch,
        &["7", "[3, 2]"],
    );
    assert_error(
        stream.download_into(&wide, &mut [0; 5]),
        mismatch,
        &["5", "[2, 3]"],
    );
    assert_eq!(stream.download(&tall)?, [0; 6]);
    Ok(())
}

fn tall_blocks_are_copied_in_parts() -> Outcome {
    let (stream, rows) = (stream()?, (1 << 19) + 3);
    let values: Vec<u8> = (0..2 * rows).map(|at| (at % 251) as u8).collect();
    let matrix = Matrix::from_slice(&stream, [rows, 2], &values)?;
    let column = stream.download(matrix.column(1)?)?;
    assert!(column.iter().eq(values[1..].iter().step_by(2)));
    assert_eq!(rocm_cpu::calls("hipMemcpy2DAsync"), 2);
    Ok(())
}

fn blocks_take_one_call() -> Outcome {
    let stream = stream()?;
    let (source, mut target) = (
        Batch::<f32>::zeros(&stream, 3, 4, 5)?,
        Batch::zeros(&stream, 3, 4, 5)?,
    );
    let copies = || ["hipMemcpyAsync", "hipMemcpy2DAsync"].map(rocm_cpu::calls);
    stream.copy(source.t(), target.view_mut().transpose())?;
    assert_eq!(copies(), [1, 0]);
    stream.copy(
        source.view().narrow(2, 1..)?,
        target.view_mut().narrow(2, ..4)?,
    )?;
    assert_eq!(copies(), [1, 1]);
    Ok(())
}
