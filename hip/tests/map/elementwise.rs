//! What `map` and `update` can do, and what they cost.

use std::fmt::Debug;

use hip::map::{Expr, Float, Sum, gather, index};
use hip::{Complex64, Matrix, Order, Tensor};
use testkit::{CountingAllocator, Outcome, Test};

use crate::support::stream;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        single_precision_functions,
        double_precision_functions,
        complex_functions,
        gather_checks_each_axis,
        empty_and_single_arrays,
        host_branches_choose_the_kernel,
        work_is_ordered_across_streams,
        graphs_own_their_operands,
        cpu_only(scalars_compile_nothing),
        cached_calls_do_not_allocate,
        indices_past_32_bits,
    ]
}

type Function<T> = (&'static str, fn(Expr<T>) -> Expr<T>, fn(f64) -> f64);

/// The integral that defines it, by its Taylor series.
fn erf(x: f64) -> f64 {
    let powers = (0..40).scan(x, |power, n| {
        Some(std::mem::replace(power, *power * -x * x / f64::from(n + 1)))
    });
    let terms = powers
        .zip(0..)
        .map(|(power, n)| power / f64::from(2 * n + 1));
    terms.sum::<f64>() * std::f64::consts::FRAC_2_SQRT_PI
}

/// Device libraries promise at most 4 units in the last place here, and the host adds its own.
fn check_functions<T: Float + Into<f64> + From<f32> + Debug>(epsilon: f64) -> Outcome {
    macro_rules! alike {
        ($($name:ident)*; $($binary:ident)*) => {vec![
            $((stringify!($name), |x| x.$name(), |x| x.$name()),)*
            $((stringify!($binary), |x| x.$binary(T::from(-1.5)), |x| x.$binary(-1.5)),)*
            ("erf", |x| x.erf(), erf),
            ("powi", |x| x.powi(-5) * x.powi(0), |x| x.powi(-5)),
            ("trunc", |x| (x * T::from(-8.0)).trunc(), |x| (x * -8.0).trunc()),
        ]};
    }
    let functions: Vec<Function<T>> = alike! {
        cbrt exp exp2 exp_m1 ln ln_1p log2 log10 sin cos tan asin acos atan sinh cosh tanh recip;
        powf atan2 hypot copysign
    };
    let (stream, xs) = (stream()?, [0.001f32, 0.3, 0.55, 0.9].map(T::from));
    let mut table = Matrix::zeros(&stream, functions.len(), xs.len())?;
    stream.map(&stream.upload(&xs)?, &mut table, |x| {
        let rows = functions.iter().enumerate();
        rows.fold(x, |rest, (row, function)| {
            index(0).eq(row).select(function.1(x), rest)
        })
    })?;
    for (row, (name, _, host)) in stream.download(&table)?.chunks(xs.len()).zip(functions) {
        for (&actual, x) in row.iter().zip(xs) {
            let expected = host(x.into());
            let error = (actual.into() - expected).abs();
            assert!(
                error <= 5.0 * epsilon * expected.abs(),
                "{name}({x:?}) is {actual:?}, not {expected}"
            );
        }
    }
    Ok(())
}

fn single_precision_functions() -> Outcome {
    check_functions::<f32>(f32::EPSILON.into())
}

fn double_precision_functions() -> Outcome {
    check_functions::<f64>(f64::EPSILON)
}

fn complex_functions() -> Outcome {
    let (stream, z) = (stream()?, Complex64::new(-0.75, 2.0));
    let [mut exp, mut ln] = [stream.zeros(1)?, stream.zeros(1)?];
    stream.map(&stream.upload(&[z])?, [&mut exp, &mut ln], |z| {
        [z.exp(), z.ln()]
    })?;
    for (actual, expected) in [(exp, z.exp()), (ln, z.ln())] {
        assert!(
            (stream.download(&actual)?[0] - expected).norm() < 8.0 * f64::EPSILON * expected.norm()
        );
    }
    Ok(())
}

fn gather_checks_each_axis() -> Outcome {
    let stream = stream()?;
    let table = Matrix::from_slice(&stream, [2, 3], &[1u16, 2, 3, 4, 5, 6])?;
    let rows = stream.upload(&[0, 2, 1, 3, 0, -1, i64::MIN, i64::MAX, 1 << 32])?;
    let columns = stream.upload(&[0i64, 1, 1, 0, 2, 1, 0, 0, 0])?;
    let mut found = stream.zeros(9)?;
    for (view, expected) in [
        (table.t().flip(0)?, [3, 4, 5, 9, 9, 9, 9, 9, 9]),
        (table.slice(..0, ..)?, [9; 9]),
    ] {
        stream.map(
            (gather(view), &rows, &columns),
            &mut found,
            |(table, i, j)| table.get_or([i, j], 9),
        )?;
        assert_eq!(stream.download(&found)?, expected);
    }
    Ok(())
}

fn empty_and_single_arrays() -> Outcome {
    let stream = stream()?;
    let mut single = Tensor::<i32, 0>::zeros_with_order(&stream, [], Order::RowMajor)?;
    stream.update((), &mut single, |(), x| x + 7)?;
    stream.map(&single, &mut Matrix::zeros(&stream, 3, 0)?, |x| x)?;
    assert_eq!(stream.download(&single)?, [7]);
    Ok(())
}

fn host_branches_choose_the_kernel() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1, 2, 3])?;
    for square in [false, true, false, true] {
        stream.update((), &mut x, |(), x| if square { x * x } else { x + x })?;
    }
    assert_eq!(stream.download(&x)?, [64, 1024, 5184]);
    Ok(())
}

fn work_is_ordered_across_streams() -> Outcome {
    let (first, second) = (stream()?, stream()?);
    let (mut x, mut y) = (first.full(100, 1)?, second.zeros(100)?);
    for _ in 0..3 {
        first.update((), &mut x, |(), x| x + x)?;
        second.update(gather(&x), &mut y, |x, y| y + x.get_or([index(0)], 0))?;
    }
    drop(x);
    assert_eq!(first.sum(&y)?, 100 * (2 + 4 + 8));
    Ok(())
}

fn graphs_own_their_operands() -> Outcome {
    let stream = stream()?;
    let (step, mut x, mut total) = (
        stream.full(20_000, 2u32)?,
        stream.zeros(20_000)?,
        stream.zeros(1)?,
    );
    let graph = stream.capture(|| {
        stream.update(&step, &mut x, |step, x| x + step)?;
        stream.reduce_into(Sum, &x, &mut total, |x| x)
    })?;
    drop((step, x));
    for replays in 1..=2 {
        graph.replay(&stream)?;
        assert_eq!(stream.download(&total)?, [replays * 40_000]);
    }
    // The graph's partial sums are its own, and still have no value if it is never replayed.
    let other = stream.device().new_stream()?;
    let ones = other.full(20_000, 1)?;
    other.capture(|| other.reduce_into(Sum, &ones, &mut total, |x| x))?;
    assert_eq!(other.sum(&ones)?, 20_000);
    Ok(())
}

fn scalars_compile_nothing() -> Outcome {
    let stream = stream()?;
    let mut x = stream.zeros::<i32>(64)?;
    for (step, len) in [(1, 64), (20, 5), (300, 33)] {
        stream.update((), x.slice_mut(..len)?, |(), x| x + step)?;
    }
    assert_eq!(stream.download(&x)?[4..6], [321, 301]);
    assert_eq!(rocm_cpu::calls("hipModuleLoadData"), 1);
    Ok(())
}

fn cached_calls_do_not_allocate() -> Outcome {
    let stream = stream()?;
    let (x, mut y, mut total) = (
        stream.full(20_000, 1f32)?,
        stream.zeros(20_000)?,
        stream.zeros(1)?,
    );
    let mut allocations = 0;
    for scale in [1.0, 2.0, 3.0] {
        let before = CountingAllocator::allocations();
        stream.map(&x, &mut y, |x| x * scale)?;
        stream.reduce_into(Sum, &y, &mut total, |y| y)?;
        allocations = CountingAllocator::allocations() - before;
        assert_eq!(stream.download(&total)?, [20_000.0 * scale]);
    }
    assert_eq!(allocations, 0);
    Ok(())
}

fn indices_past_32_bits() -> Outcome {
    const LEN: usize = (1 << 32) + 4099;
    let stream = stream()?;
    let mut bytes = stream.zeros::<u8>(LEN)?;
    // Going backwards gives each element a thread of its own.
    let backwards = hip::VectorViewMut::from(&mut bytes).flip(0)?;
    stream.map((), backwards, |()| (index(0) % 251).cast())?;
    stream.update((), &mut bytes, |(), byte| {
        index(0).eq(LEN - 2).select(255, byte)
    })?;
    assert_eq!(stream.download(bytes.slice(LEN - 3..)?)?, [2, 255, 0]);
    assert_eq!(stream.argmax(&bytes)?, LEN - 2);
    let wrong = |byte: Expr<u8>| byte.ne(((LEN - 1 - index(0)) % 251).cast()).cast::<u64>();
    assert_eq!(stream.reduce(Sum, &bytes, wrong)?, 1);
    let last = hip::VectorView::from(&bytes).step_by(0, LEN - 2)?;
    assert_eq!(stream.max(last)?, 255);
    Ok(())
}
