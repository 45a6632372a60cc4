//! Values that meet in an element, in an array itself and in a block's private copy of it.

use std::fmt::Debug;

use hip::map::{Ordered, add_into, add_unordered, append_unordered, max_into, min_into, repeat};
use hip::{Buffer, Complex32, Element, Result, Stream, bf16, f16};
use testkit::{Outcome, Test};

use crate::support::{assert_bits, from_bits, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    type Body = fn(Route) -> Outcome;
    let mut tests = testkit::tests![
        extremes_of_narrow_integers,
        extremes_of_halves,
        complex_sums,
        a_list_keeps_whole_values,
    ];
    for (place, route) in [("direct", Route::Direct), ("private", Route::Private)] {
        let all: [(_, Body); 4] = [
            ("integer_sums_wrap", integer_sums_wrap),
            ("subnormal_sums_are_exact", subnormal_sums_are_exact),
            ("extremes_of_integers", extremes_of_integers),
            ("extremes_of_floats", extremes_of_floats),
        ];
        tests.extend(
            all.map(|(name, test)| {
                Test::new(format!("sinks::{place}::{name}"), move || test(route))
            }),
        );
    }
    tests
}

/// The values, which are enough for several blocks.
const LEN: usize = 5000;
/// The elements that they meet in. An odd number of narrow ones ends within a 32-bit word.
const BINS: usize = 7;

#[derive(Clone, Copy)]
enum Route {
    /// The array is long beside the number of values, so they go straight to it.
    Direct,
    /// It is short, so blocks have their own copies if its type allows.
    Private,
}

/// Runs `kernel` on bins, values and an array that starts as `initial`. Value `at` goes to bin
/// `at % BINS`.
fn check<T: Element + Debug>(
    route: Route,
    initial: impl Fn(usize) -> T,
    value: impl Fn(usize) -> T,
    combine: impl Fn(T, T) -> T,
    kernel: impl FnOnce(&Stream, (&Buffer<u8>, &Buffer<T>), &mut Buffer<T>) -> Result<()>,
) -> Outcome {
    let stream = stream()?;
    let len = match route {
        Route::Direct => LEN,
        Route::Private => BINS,
    };
    let mut expected = Vec::from_iter((0..len).map(|at| initial(at % BINS)));
    let (mut array, values) = (
        stream.upload(&expected)?,
        Vec::from_iter((0..LEN).map(value)),
    );
    let bins = stream.upload(&Vec::from_iter((0..LEN).map(|at| (at % BINS) as u8)))?;
    kernel(&stream, (&bins, &stream.upload(&values)?), &mut array)?;
    for (at, value) in values.into_iter().enumerate() {
        expected[at % BINS] = combine(expected[at % BINS], value);
    }
    assert_bits(
        std::any::type_name::<T>(),
        &stream.download(&array)?,
        &expected,
    );
    Ok(())
}

macro_rules! through {
    ($sink:ident) => {
        |stream, inputs, array| {
            stream.for_each((inputs, $sink(array)), |((bin, value), sink)| {
                sink.put(bin, value)
            })
        }
    };
}

fn any_bits<T: Element>(at: usize) -> T {
    from_bits(noise(at as u64))
}

fn integer_sums_wrap(route: Route) -> Outcome {
    check(
        route,
        any_bits,
        any_bits,
        i32::wrapping_add,
        through!(add_into),
    )?;
    check(
        route,
        any_bits,
        any_bits,
        u64::wrapping_add,
        through!(add_into),
    )
}

/// Sums of the smallest numbers are exact in any order. One bin has only −0, and must keep its sign.
fn subnormal_sums_are_exact(route: Route) -> Outcome {
    macro_rules! sums {
        ($float:ty) => {{
            let value = |at: usize| match at % BINS {
                0 => -0.0,
                1 => at as $float,
                2 => -<$float>::from_bits(3),
                _ => <$float>::from_bits(any_bits::<u8>(at).into()),
            };
            check(route, value, value, |a, b| a + b, through!(add_unordered))
        }};
    }
    sums!(f32)?;
    sums!(f64)
}

fn complex_sums() -> Outcome {
    let value = |at: usize| Complex32::new(at as f32, f32::from_bits(at as u32));
    check(
        Route::Private,
        value,
        value,
        |a, b| a + b,
        through!(add_unordered),
    )
}

fn integers<T: Ordered + Ord + Debug>(route: Route) -> Outcome {
    // With few distinct values in each bin, the bins have different extremes.
    let value = |at| any_bits::<T>(at % (5 * BINS));
    let initial = |at| any_bits::<T>(LEN + at);
    check(route, initial, value, Ord::min, through!(min_into))?;
    check(route, initial, value, Ord::max, through!(max_into))
}

fn extremes_of_integers(route: Route) -> Outcome {
    integers::<i32>(route)?;
    integers::<u64>(route)
}

fn extremes_of_narrow_integers() -> Outcome {
    integers::<i8>(Route::Private)?;
    integers::<u16>(Route::Private)
}

fn floats<T: Ordered + Debug + Into<f64>>(route: Route, round: fn(f64) -> T) -> Outcome {
    const NAN: f64 = f64::NAN;
    const INFINITY: f64 = f64::INFINITY;
    // What each bin starts with, and the values that it gets in turn.
    const CASES: [(f64, [f64; 3]); BINS] = [
        (0.0, [0.0, -0.0, 0.0]),
        (-0.0, [-0.0, 0.0, -0.0]),
        (1.0, [2.0, NAN, -2.0]),
        (NAN, [-INFINITY, 1.0, INFINITY]),
        (NAN, [-NAN, 1.0, NAN]),
        (-3.0, [-2.0, -5.0, -4.0]),
        (0.5, [INFINITY, 1.0, -INFINITY]),
    ];
    let initial = |at: usize| round(CASES[at].0);
    let value = |at: usize| round(CASES[at % BINS].1[at / BINS % 3]);
    // Whatever NaN arrives, the same one is stored, so that the order cannot show.
    let nan = from_bits::<T>(u64::MAX >> (65 - 8 * size_of::<T>()));
    let keeping = |order| {
        move |old: T, new: T| match (old.into(), new.into()) {
            (_, b) if b.is_nan() => nan,
            (a, b) if a.is_nan() || a.total_cmp(&b) == order => old,
            _ => new,
        }
    };
    check(
        route,
        initial,
        value,
        keeping(std::cmp::Ordering::Less),
        through!(min_into),
    )?;
    check(
        route,
        initial,
        value,
        keeping(std::cmp::Ordering::Greater),
        through!(max_into),
    )
}

fn extremes_of_floats(route: Route) -> Outcome {
    floats(route, |x| x as f32)?;
    floats(route, |x| x)
}

fn extremes_of_halves() -> Outcome {
    floats(Route::Private, f16::from_f64)?;
    floats(Route::Private, bf16::from_f64)
}

fn a_list_keeps_whole_values() -> Outcome {
    let stream = stream()?;
    let (mut list, mut count) = (stream.zeros::<hip::Complex64>(1000)?, stream.zeros(1)?);
    let inputs = (
        hip::map::indices([500]),
        append_unordered(&mut list, &mut count),
    );
    stream.for_each(inputs, |([i], list)| {
        repeat(3).for_each(|turn| {
            let number = (3 * i + turn).cast::<u32>();
            (number & 1)
                .eq(1)
                .then(|| list.push(number.cast::<f64>().complex(-number.cast::<f64>())));
        });
    })?;
    assert_eq!(stream.download(&count)?, [750]);
    let mut actual = Vec::from_iter(
        stream
            .download(&list)?
            .iter()
            .map(|z| (z.re as i32, z.im as i32)),
    );
    actual[..750].sort_unstable();
    let odd = (1..1500).step_by(2).map(|number| (number, -number));
    assert_eq!(actual, Vec::from_iter(odd.chain([(0, 0); 250])));
    Ok(())
}
