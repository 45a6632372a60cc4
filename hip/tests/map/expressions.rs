//! Random expressions on random views, against the host.

use std::fmt::Debug;

use hip::map::{Expr, Number, index};
use hip::{Complex, Complex32, Complex64, bf16, f16};
use proptest::prelude::*;
use testkit::{Outcome, Test};

use crate::support::{
    Placement, assert_values, from_bits, indices, is_same, noise, shapes, stream,
};

pub(crate) fn tests() -> Vec<Test> {
    macro_rules! each {
        ($prefix:literal, $scope:ident: $($ty:ident)*) => {
            vec![$(Test::new(concat!($prefix, stringify!($ty)), || random::<$ty>(Scope::$scope))),*]
        };
    }
    let groups = [
        each!("expressions::", Whole: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 Complex32 Complex64),
        each!("expressions::without_cast_", WithoutCast: i64 f64),
        each!("expressions::extreme_", Extreme: f16 bf16 f32 f64 Complex32 Complex64),
    ];
    groups.into_iter().flatten().collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Whole,
    /// All but the last operation, a cast between integers and floats that an emulator gets wrong.
    WithoutCast,
    /// Floats have any exponent.
    Extreme,
}

/// One operation on up to three values, on the device and on the host.
pub(crate) type Operation<T> = (fn([Expr<T>; 3]) -> Expr<T>, fn([T; 3]) -> T);

pub(crate) trait Subject: Number + Debug + PartialEq {
    /// Only operations whose result is defined to the last bit.
    fn operations() -> Vec<Operation<Self>>;

    /// Often one of the awkward values. If `extreme`, a float may have any exponent.
    fn sample(bits: u64, extreme: bool) -> Self;

    /// Makes values that count as equal the same.
    fn canonical(self) -> Self {
        self
    }
}

macro_rules! operations {
    ([$a:ident, $b:ident, $c:ident] $($device:expr => $host:expr),* $(,)?) => {{
        #[allow(unused_variables)]
        let all: Vec<Operation<Self>> = vec![$((|[$a, $b, $c]| $device, |[$a, $b, $c]| $host)),*];
        all
    }};
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Subject for $ty {
            fn operations() -> Vec<Operation<Self>> {
                operations! {[a, b, c]
                    a + b => a.wrapping_add(b),
                    a - b => a.wrapping_sub(b),
                    a * b => a.wrapping_mul(b),
                    a / b => if b == 0 { 0 } else { a.wrapping_div(b) },
                    a % b => if b == 0 { a } else { a.wrapping_rem(b) },
                    -a => a.wrapping_neg(),
                    a.abs() => a.abs_diff(0) as Self,
                    a << b => a.wrapping_shl(b as u32),
                    a >> b => a.wrapping_shr(b as u32),
                    a & b | !c => a & b | !c,
                    a ^ b => a ^ b,
                    a.min(b).max(c) => a.min(b).max(c),
                    (a.lt(b) ^ b.ge(c)).select(a, c) => if (a < b) ^ (b >= c) { a } else { c },
                    (a.eq(b) | !a.le(c)).cast() => (a == b || a > c).into(),
                    (a.cast::<f32>() * 1.5).cast() => (a as f32 * 1.5) as Self,
                }
            }

            fn sample(bits: u64, _: bool) -> Self {
                let awkward = [0, 1, !0, Self::MIN, Self::MAX, 7, Self::BITS as Self];
                *awkward.get((bits >> 32) as usize % 12).unwrap_or(&from_bits(noise(bits)))
            }
        }
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64);

macro_rules! floats {
    ($($ty:ty: $wide:ty, $narrow:expr;)*) => {$(
        impl Subject for $ty {
            fn operations() -> Vec<Operation<Self>> {
                const NARROW: fn($wide) -> $ty = $narrow;
                const WIDE: fn($ty) -> $wide = <$wide>::from;
                operations! {[a, b, c]
                    a + b => a + b,
                    a - b => a - b,
                    a * b + c => a * b + c,
                    a / b => a / b,
                    a % b => a % b,
                    -a => -a,
                    a.abs().sqrt() => NARROW(WIDE(a).abs().sqrt()),
                    a.mul_add(b, c) => NARROW(WIDE(a).mul_add(WIDE(b), WIDE(c))),
                    a.floor() - b.ceil() => NARROW(WIDE(a).floor() - WIDE(b).ceil()),
                    a.round() => NARROW(WIDE(a).round()),
                    a.round_ties_even() => NARROW(WIDE(a).round_ties_even()),
                    a.powi(3) => a * a * a,
                    // Adding zero hides which of two zeros was chosen.
                    a.min(b).max(c) + NARROW(0.0) => NARROW(WIDE(a).min(WIDE(b)).max(WIDE(c)) + 0.0),
                    a.clamp(b, c) => if a < b { b } else if a > c { c } else { a },
                    (a.is_finite() & b.ne(c)).select(a, b) => if a.is_finite() && b != c { a } else { b },
                    a.cast::<i16>().cast() => NARROW((WIDE(a) as i16).into()),
                }
            }

            fn sample(bits: u64, extreme: bool) -> Self {
                let awkward = [0.0, -0.0, 2.5, <$wide>::INFINITY, <$wide>::NAN];
                match (bits >> 32) as usize % 32 {
                    at @ ..5 => $narrow(awkward[at]),
                    5..10 if extreme => Some(from_bits::<Self>(noise(bits))).filter(|any| !any.is_nan()).unwrap_or(Self::MAX),
                    _ => $narrow(<$wide>::from(bits as i16) / 1000.0),
                }
            }
        }
    )*};
}

floats! {
    f16: f32, f16::from_f32;
    bf16: f32, bf16::from_f32;
    f32: f32, f32::from;
    f64: f64, f64::from;
}

macro_rules! complexes {
    ($($real:ty)*) => {$(
        impl Subject for Complex<$real> {
            fn operations() -> Vec<Operation<Self>> {
                operations! {[a, b, c]
                    a + b => a + b,
                    a - b => a - b,
                    a * b => a * b,
                    -a.conj() => -a.conj(),
                    a.scale(b.im()) => a.scale(b.im),
                    a.norm_sqr().complex(b.re()) => Self::new(a.norm_sqr(), b.re),
                    a.eq(b).select(c, a) => if a == b { c } else { a },
                }
            }

            fn sample(bits: u64, extreme: bool) -> Self {
                Self::new(Subject::sample(bits, extreme), Subject::sample(noise(bits), extreme))
            }

            fn canonical(self) -> Self {
                let part = |part: $real| if part.is_nan() { 12345.0 } else { part };
                Self::new(part(self.re), part(self.im))
            }
        }
    )*};
}

complexes!(f32 f64);

/// Applies each operation once, in the order given, to earlier values. Each result is kept.
fn evaluate<V: Copy>(
    mut values: Vec<V>,
    steps: &[(usize, u64)],
    mut apply: impl FnMut(usize, [V; 3]) -> V,
) -> Vec<V> {
    let given = values.len();
    for &(operation, seed) in steps {
        let pick = |which| {
            let bits = noise(seed ^ which) as usize;
            values[bits / 2
                % if bits.is_multiple_of(2) {
                    given
                } else {
                    values.len()
                }]
        };
        let value = apply(operation, [0, 1, 2].map(pick));
        values.push(value);
    }
    values.split_off(given)
}

/// The result at position `wanted`. Counting down needs two scalars, however many results there are.
fn choose<T: Number>(results: &[Expr<T>], mut wanted: Expr<u32>) -> Expr<T> {
    let (zero, one) = (Expr::from(0), Expr::from(1));
    results[1..].iter().fold(results[0], |rest, &result| {
        wanted -= one;
        wanted.eq(zero).select(result, rest)
    })
}

fn random<T: Subject>(scope: Scope) -> Outcome {
    let (stream, operations) = (stream()?, T::operations());
    let extreme = scope == Scope::Extreme;
    let count = operations.len() - usize::from(scope == Scope::WithoutCast);
    // An emulator loses the last few scalar registers, which a kernel with three indices needs.
    let axes = if testkit::under_runner() { 2..3 } else { 0..3 };
    let order = Just(Vec::from_iter(0..count)).prop_shuffle();
    let layouts = shapes().prop_flat_map(Placement::several::<4>);
    let cases = (order, any::<u64>(), layouts, any::<[bool; 3]>());
    testkit::property(
        4,
        cases.no_shrink(),
        |(order, seed, [a, mut b, out, changed], repeated)| {
            let steps: Vec<_> = order
                .iter()
                .map(|&at| (at, noise(seed ^ at as u64)))
                .collect();
            let shape = out.shape;
            b.shape = [0, 1, 2].map(|axis| if repeated[axis] { 1 } else { shape[axis] });
            let sample = |array: u64| move |at| T::sample(noise(seed ^ array << 32 ^ at), extreme);
            let (mut a, mut b) = (a.upload(&stream, sample(1))?, b.upload(&stream, sample(2))?);
            let (mut out, mut changed) = (
                out.upload(&stream, sample(3))?,
                changed.upload(&stream, sample(4))?,
            );

            // Over the turns, one output gets every result at every index. The other feeds back.
            for turn in 0..count {
                let scalar = sample(5)(turn as u64);
                let outputs = (out.view_mut()?, changed.view_mut()?);
                stream.update((a.view()?, b.view()?), outputs, |(a, b), (_, old)| {
                    let given = vec![a, b, old, scalar.into()];
                    let results = evaluate(given, &steps, |at, values| operations[at].0(values));
                    let weighted = axes.clone().map(|axis| (axis + 1) * index(axis));
                    let sum = weighted.fold(Expr::from(turn), |sum, term| sum + term);
                    let wanted = sum.cast::<u32>() % count as u32;
                    (choose(&results, wanted), results[count - 1])
                })?;
                let shown = stream.download(&out.buffer)?;
                let mut wrong = Vec::new();
                for at in indices(shape) {
                    let shown = shown[out.placement.offset(at)];
                    let given = vec![*a.at(at), *b.at(at), *changed.at(at), scalar];
                    let mut calls = Vec::new();
                    let results = evaluate(given, &steps, |at, values| {
                        calls.push((at, values));
                        operations[at].1(values)
                    });
                    let weighted = axes.clone().map(|axis| (axis + 1) * at[axis]);
                    let step = (turn + weighted.sum::<usize>()) % count;
                    if !is_same(&shown.canonical(), &results[step].canonical()) {
                        wrong.push((step, calls[step], shown, results[step]));
                    }
                    *out.at(at) = results[step];
                    *changed.at(at) = results[count - 1];
                }
                let first = wrong.iter().min_by_key(|wrong| wrong.0);
                assert_eq!(
                    first, None,
                    "(step, (operation, operands), actual, expected)"
                );
                for array in [&out, &changed] {
                    let canonical =
                        |values: &[T]| values.iter().map(|v| v.canonical()).collect::<Vec<_>>();
                    let actual = canonical(&stream.download(&array.buffer)?);
                    assert_values(&format!("turn {turn}"), &actual, &canonical(&array.host));
                }
            }
            Ok(())
        },
    )
}
