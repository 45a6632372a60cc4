//! What the tests share.

use std::fmt::Debug;

use hip::map::{Boundary, Scalar};
use hip::{Buffer, Device, Element, Result, Stream, Strided, TensorView, TensorViewMut};
use proptest::prelude::*;

pub(crate) fn stream() -> Result<Stream> {
    Device::best()?.new_stream()
}

/// Well-mixed bits that depend on `seed` alone.
pub(crate) fn noise(seed: u64) -> u64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mix(mix(mix(seed.wrapping_add(1)))).rotate_left(32)
}

/// The value with these low bits.
pub(crate) fn from_bits<T: Element>(bits: u64) -> T {
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}

fn first_difference<T: Debug>(
    actual: &[T],
    expected: &[T],
    same: impl Fn(&T, &T) -> bool,
) -> Option<String> {
    assert_eq!(actual.len(), expected.len());
    let at = (0..actual.len()).find(|&at| !same(&actual[at], &expected[at]))?;
    Some(format!(
        "element {at} is {:?}, not {:?}",
        actual[at], expected[at]
    ))
}

fn same_bits<T: Element>(a: &T, b: &T) -> bool {
    bytemuck::bytes_of(a) == bytemuck::bytes_of(b)
}

#[track_caller]
pub(crate) fn assert_bits<T: Element + Debug>(what: &str, actual: &[T], expected: &[T]) {
    assert_eq!(
        first_difference(actual, expected, same_bits),
        None,
        "{what}"
    );
}

/// Whether the bits are the same, or both are NaN.
pub(crate) fn is_same<T: Element + PartialEq>(a: &T, b: &T) -> bool {
    same_bits(a, b) || a.ne(a) && b.ne(b)
}

/// As [`assert_bits`], but any NaN stands for any other.
#[track_caller]
pub(crate) fn assert_values<T: Element + Debug + PartialEq>(
    what: &str,
    actual: &[T],
    expected: &[T],
) {
    assert_eq!(first_difference(actual, expected, is_same), None, "{what}");
}

/// How an array of three axes lies in a larger buffer.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub(crate) shape: [usize; 3],
    fastest_first: Vec<usize>,
    /// For each axis: the step, the padding after it, and whether it runs backwards.
    axes: [(usize, usize, bool); 3],
    start: usize,
}

pub(crate) fn shapes() -> impl Strategy<Value = [usize; 3]> {
    (
        1..4usize,
        1..6usize,
        prop_oneof![1..20usize, Just(16), Just(48)],
    )
        .prop_map(<[usize; 3]>::from)
}

impl Placement {
    /// Row-major order, with other elements before, after and between the rows.
    pub(crate) fn guarded(shape: [usize; 3]) -> Self {
        Self {
            shape,
            fastest_first: vec![2, 1, 0],
            axes: [(1, 1, false); 3],
            start: 5,
        }
    }

    /// Placements for `K` arrays: all dense, all in padded and aligned rows, or each anyhow.
    pub(crate) fn several<const K: usize>(shape: [usize; 3]) -> impl Strategy<Value = [Self; K]> {
        let rows = move |padding| Self {
            shape,
            fastest_first: vec![2, 1, 0],
            axes: [(1, 0, false), (1, 0, false), (1, padding, false)],
            start: 0,
        };
        let axes = prop::array::uniform3((
            prop_oneof![3 => Just(1), 1 => 2..4usize],
            0..3usize,
            prop::bool::weighted(0.25),
        ));
        let anyhow = (Just(vec![0, 1, 2]).prop_shuffle(), axes, 0..5usize).prop_map(
            move |(fastest_first, axes, start)| Self {
                shape,
                fastest_first,
                axes,
                start,
            },
        );
        prop_oneof![
            1 => Just(std::array::from_fn(|_| rows(0))),
            1 => Just(std::array::from_fn(|_| rows(16 - shape[2] % 16))),
            2 => prop::array::uniform(anyhow),
        ]
    }

    /// The strides, and the length of the buffer.
    fn strides(&self) -> ([isize; 3], usize) {
        let (mut strides, mut len) = ([0; 3], 1);
        for &axis in &self.fastest_first {
            let (step, padding, backwards) = self.axes[axis];
            strides[axis] = (len * step) as isize * if backwards { -1 } else { 1 };
            len *= self.shape[axis] * step + padding;
        }
        (strides, self.start + len + 8)
    }

    /// Where the buffer has the element at `index`. An axis of one element repeats.
    pub(crate) fn offset(&self, index: [usize; 3]) -> usize {
        let along = |(axis, stride): (usize, isize)| {
            let (index, last) = (index[axis] % self.shape[axis], self.shape[axis] - 1);
            stride.unsigned_abs() * if stride < 0 { last - index } else { index }
        };
        self.start
            + self
                .strides()
                .0
                .into_iter()
                .enumerate()
                .map(along)
                .sum::<usize>()
    }

    /// Fills a buffer with the `value` of each offset.
    pub(crate) fn upload<T: Element>(
        self,
        stream: &Stream,
        value: impl Fn(u64) -> T,
    ) -> Result<Placed<T>> {
        let host: Vec<T> = (0..self.strides().1 as u64).map(value).collect();
        Ok(Placed {
            buffer: stream.upload(&host)?,
            host,
            placement: self,
        })
    }
}

/// An array in a larger buffer, and what that buffer should hold.
pub(crate) struct Placed<T> {
    pub(crate) buffer: Buffer<T>,
    pub(crate) host: Vec<T>,
    pub(crate) placement: Placement,
}

impl<T: Element> Placed<T> {
    pub(crate) fn view(&self) -> Result<TensorView<'_, T, 3>> {
        let place = &self.placement;
        Strided::with_strides(
            self.buffer.slice(place.start..)?,
            place.shape,
            place.strides().0,
        )
    }

    pub(crate) fn view_mut(&mut self) -> Result<TensorViewMut<'_, T, 3>> {
        let place = &self.placement;
        Strided::with_strides(
            self.buffer.slice_mut(place.start..)?,
            place.shape,
            place.strides().0,
        )
    }

    pub(crate) fn at(&mut self, index: [usize; 3]) -> &mut T {
        &mut self.host[self.placement.offset(index)]
    }

    /// Where the buffer has the element at `index`, if there is one.
    pub(crate) fn find(&self, index: [i128; 3]) -> Option<usize> {
        let shape = self.placement.shape;
        let is_inside = (0..3).all(|axis| (0..shape[axis] as i128).contains(&index[axis]));
        is_inside.then(|| self.placement.offset(index.map(|at| at as usize)))
    }
}

impl<T: Element + Scalar + Default + Debug> Placed<T> {
    /// What a kernel should read at `index`.
    pub(crate) fn read(&self, index: [i128; 3], boundary: Boundary<T>) -> T {
        let along = |axis: usize| {
            let (at, len) = (index[axis], self.placement.shape[axis].max(1) as i128);
            let nearer =
                |at: i128, period: i128| at.rem_euclid(period).min((-at).rem_euclid(period));
            match boundary {
                Boundary::Clamp => at.clamp(0, len - 1),
                Boundary::Wrap => at.rem_euclid(len),
                Boundary::Reflect => nearer(at, (2 * len - 2).max(1)),
                // Its mirrors stand half-way between elements.
                Boundary::Symmetric => nearer(2 * at + 1, 4 * len) / 2,
                _ => at,
            }
        };
        match (self.find([0, 1, 2].map(along)), boundary) {
            (Some(offset), _) => self.host[offset],
            (None, Boundary::Constant(value)) => value,
            (None, _) => T::default(),
        }
    }

    /// Compares the whole buffer, so a write outside the array shows too.
    #[track_caller]
    pub(crate) fn check(&self, stream: &Stream, what: &str) -> Result<()> {
        assert_bits(what, &stream.download(&self.buffer)?, &self.host);
        Ok(())
    }
}

pub(crate) const BOUNDARIES: [Boundary<i32>; 5] = [
    Boundary::Constant(-77),
    Boundary::Clamp,
    Boundary::Wrap,
    Boundary::Reflect,
    Boundary::Symmetric,
];

/// Evaluates `$body` with `$name` as the integer type that has the number `$which`, from 0 to 7.
macro_rules! with_integer {
    ($which:expr, $name:ident => $body:expr) => {
        with_integer!(@ $which, $name, $body, 0 i8 1 u8 2 i16 3 u16 4 i32 5 u32 6 i64 7 u64)
    };
    (@ $which:expr, $name:ident, $body:expr, $($number:literal $ty:ident)*) => {
        match $which {
            $($number => {
                type $name = $ty;
                $body
            })*
            _ => unreachable!("there are eight integer types"),
        }
    };
}

pub(crate) use with_integer;

/// The value of `bits as` the integer type that has the number `which`.
pub(crate) fn as_integer(which: usize, bits: i64) -> i128 {
    with_integer!(which, I => i128::from(bits as I))
}

/// Every index of `shape`, in row-major order.
pub(crate) fn indices([a, b, c]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..a * b * c).map(move |at| [at / (b * c), at / c % b, at % c])
}
