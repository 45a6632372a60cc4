//! Closures and shapes that are refused, with nothing written.

use std::num::Wrapping;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hip::ErrorKind::{
    Busy, Capture, InvalidArgument, OutOfBounds, Overflow, ShapeMismatch, WrongDevice,
};
use hip::map::{Expr, Fold, Sum, gather, index};
use hip::{Device, Matrix, VectorView};
use testkit::{Outcome, Test, assert_error};

use crate::support::stream;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        values_stay_in_their_closure,
        nested_calls_fail_alone,
        a_panic_leaves_the_thread_usable,
        limits_are_errors,
        cpu_only(limits_are_found_before_compiling),
        the_largest_arguments_fit,
        isolated(a_long_chain_compiles_on_a_small_stack).env("ROCM_RS_CACHE", "off"),
        a_long_closure_is_right_in_parts,
        shapes_must_agree,
        a_capture_has_no_host_result,
        cpu_only(operands_must_be_reachable),
    ]
}

fn values_stay_in_their_closure() -> Outcome {
    let stream = stream()?;
    let (mut x, early) = (stream.upload(&[1, 2])?, Expr::from(5));
    let (mut kept, mut kept_table) = (early, None);
    stream.map(gather(&x), &mut stream.zeros(0)?, |table| {
        (kept, kept_table) = (Expr::from(1), Some(table));
        kept
    })?;
    let table = kept_table.ok_or("the closure did not run")?;
    let results = [
        stream.update((), &mut x, |(), x| x + early),
        stream.update((), &mut x, |(), x| x + kept),
        stream.map((), &mut x, |()| kept),
        stream.map((), &mut x, |()| table.get_or([index(0)], 0)),
    ];
    for result in results {
        assert_error(result, InvalidArgument, &["made outside"]);
    }
    let element = std::cell::Cell::new(early);
    let leaky = Fold::new(0, |a: Expr<i32>, _| a + element.get());
    let result = stream.reduce(leaky, &x, |x| {
        element.set(x);
        x
    });
    assert_error(result, InvalidArgument, &["made outside"]);
    let indexed = Fold::new(0, |a: Expr<i32>, _| a + index(0).cast());
    assert_error(
        stream.reduce(indexed, &x, |x| x),
        InvalidArgument,
        &["no index"],
    );
    assert_eq!(stream.download(&x)?, [1, 2]);
    Ok(())
}

fn nested_calls_fail_alone() -> Outcome {
    let stream = stream()?;
    let (mut x, other) = (stream.upload(&[1, 2])?, stream.upload(&[3])?);
    stream.update((), &mut x, |(), x| {
        assert_error(stream.sum(&other), Busy, &["inside the closure"]);
        x + x
    })?;
    assert_eq!(stream.download(&x)?, [2, 4]);
    Ok(())
}

fn a_panic_leaves_the_thread_usable() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1, 2])?;
    let unwind = || stream.update((), &mut x, |(), _| std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(unwind)).is_err());
    stream.update((), &mut x, |(), x| x + x)?;
    assert_eq!(stream.download(&x)?, [2, 4]);
    Ok(())
}

fn limits_are_errors() -> Outcome {
    let stream = stream()?;
    let (mut x, y) = (stream.upload(&[1, 2])?, stream.upload(&[3, 4])?);
    let long = stream.update((), &mut x, |(), x| (0..100_000).fold(x, |x, _| x * x));
    assert_error(long, InvalidArgument, &["32768 operations", "repeat"]);
    let scalars = stream.update((), &mut x, |(), x| (0..1000).fold(x, |x, n| x + n));
    assert_error(scalars, InvalidArgument, &["4096 bytes", "gather"]);
    let arrays = stream.map([&y; 384], &mut x, |ys| ys[0]);
    assert_error(arrays, InvalidArgument, &["384 arrays", "neighbours"]);
    fn nest(depth: usize, x: Expr<i32>) -> Expr<i32> {
        match depth {
            0 => x,
            _ => x.gt(0).branch(|| nest(depth - 1, x), || x),
        }
    }
    let deep = stream.update((), &mut x, |(), x| nest(65, x));
    assert_error(deep, InvalidArgument, &["64 loops and branches"]);
    let wide = stream.reduce(Sum, &y, |y| [y; 300]);
    assert_error(wide, InvalidArgument, &["1 to 16 values", "axis"]);
    assert_eq!(stream.download(&x)?, [1, 2]);
    Ok(())
}

fn limits_are_found_before_compiling() -> Outcome {
    limits_are_errors()?;
    assert_eq!(rocm_cpu::calls("hipModuleLoadData"), 0);
    Ok(())
}

/// It has the most arrays and axes, and as many scalars as are then accepted.
fn the_largest_arguments_fit() -> Outcome {
    let stream = stream()?;
    let x = hip::Tensor::from_slice(&stream, [2; 8], &[1; 256])?;
    let reversed = x.view().permute([7, 6, 5, 4, 3, 2, 1, 0])?;
    let sum = |scalars: i32| {
        stream.reduce(Sum, ([&x; 382], reversed), |(xs, last)| {
            (1..=scalars).fold(xs.into_iter().fold(last, |a, b| a + b), |sum, n| sum + n)
        })
    };
    // The arrays' addresses leave 1024 bytes.
    let most = (128..=256).rev().find(|&scalars| sum(scalars).is_ok());
    let most = most.ok_or("too few scalars fit")?;
    assert_eq!(sum(most)?, 256 * (383 + most * (most + 1) / 2));
    assert_error(sum(most + 1), InvalidArgument, &["4096 bytes"]);
    Ok(())
}

/// AMD's compiler recurses once for each operation of a chain.
fn a_long_chain_compiles_on_a_small_stack() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1.0f32, -0.5])?;
    let chain = || stream.update((), &mut x, |(), x| (0..1000).fold(x, |sum, _| sum + x));
    std::thread::scope(|scope| {
        let small = std::thread::Builder::new().stack_size(256 << 10);
        small
            .spawn_scoped(scope, chain)
            .map(|thread| thread.join().unwrap())
    })??;
    assert_eq!(stream.download(&x)?, [1001.0, -500.5]);
    Ok(())
}

/// It is compiled as several functions, between which `a`, `b` and `first` pass.
fn a_long_closure_is_right_in_parts() -> Outcome {
    macro_rules! mix {
        ($x:expr) => {{
            let first = $x * $x + $x;
            let step = |(a, b), n| {
                if n % 8 == 0 {
                    (a + b % (a | first), a)
                } else {
                    (b, a + b * first)
                }
            };
            let (a, b) = (0..250).fold(($x, first), step);
            (a ^ first, b)
        }};
    }
    let stream = stream()?;
    let values = [0x9E37_79B9u32, 0x1234_5678, 77, 0xFFFF_FFF1, 0xC0FF_EE00];
    let (x, mut a, mut b) = (stream.upload(&values)?, stream.zeros(5)?, stream.zeros(5)?);
    stream.map(&x, (&mut a, &mut b), |x| mix!(x))?;
    let expected = values.map(|x| {
        let (a, b): (Wrapping<u32>, _) = mix!(Wrapping(x));
        (a.0, b.0)
    });
    assert!(
        stream
            .download(&a)?
            .into_iter()
            .zip(stream.download(&b)?)
            .eq(expected)
    );
    let wrapping_sum = Fold::new(0, |a: Expr<u32>, b| a + b);
    let total = stream.reduce(wrapping_sum, &x, |x| mix!(x).0)?;
    assert_eq!(
        Wrapping(total),
        expected.iter().map(|it| Wrapping(it.0)).sum()
    );
    Ok(())
}

fn shapes_must_agree() -> Outcome {
    let stream = stream()?;
    let matrix = Matrix::<i32>::zeros(&stream, 2, 3)?;
    let (mut two, mut three) = (stream.full(2, 7)?, stream.full(3, 7)?);
    assert_error(
        stream.map(&two, &mut three, |x| x),
        ShapeMismatch,
        &["[2]", "[3]"],
    );
    assert_error(
        stream.map(&matrix, &mut three, |x| x),
        ShapeMismatch,
        &["[2, 3]", "[3]"],
    );
    let outputs = (&mut two, &mut three);
    assert_error(
        stream.update((), outputs, |(), both| both),
        ShapeMismatch,
        &["outputs"],
    );
    assert_error(
        stream.map((), &mut two, |()| index(1).cast()),
        OutOfBounds,
        &["no axis 1"],
    );

    assert_error(
        stream.reduce(Sum, (&matrix, &two), |(a, _)| a),
        ShapeMismatch,
        &["[2]"],
    );
    assert_error(
        stream.reduce_into(Sum, &matrix, &mut two, |x| x),
        ShapeMismatch,
        &["[2]"],
    );
    assert_error(
        stream.reduce_axis(Sum, 0, &matrix, &mut two, |x| x),
        ShapeMismatch,
        &["gives [3]"],
    );
    assert_error(
        stream.reduce_axis(Sum, 2, &matrix, &mut two, |x| x),
        OutOfBounds,
        &["no axis 2"],
    );
    let column = hip::VectorViewMut::from(&mut three).insert_axis::<2>(1)?;
    assert_error(
        stream.reduce_axis(Sum, 0, &matrix, column, |x| x),
        ShapeMismatch,
        &["[3, 1]"],
    );
    let one = VectorView::from(two.slice(..1)?);
    let outer = (one.broadcast([1 << 40])?, one.broadcast([1 << 40, 1])?);
    assert_error(
        stream.reduce(Sum, outer, |(a, _)| a),
        Overflow,
        &["overflows"],
    );
    assert_eq!(
        (stream.download(&two)?, stream.download(&three)?),
        (vec![7; 2], vec![7; 3])
    );
    Ok(())
}

fn a_capture_has_no_host_result() -> Outcome {
    let stream = stream()?;
    let x = stream.upload(&[1, 2])?;
    assert_error(
        stream.capture(|| stream.sum(&x).map(drop)),
        Capture,
        &["reduce_into"],
    );
    Ok(())
}

fn operands_must_be_reachable() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942(), rocm_cpu::Pose::gfx1201()]);
    let (near, far) = (Device::new(0)?.new_stream()?, Device::new(1)?.new_stream()?);
    let (x, y) = (near.full(5000, 1)?, far.full(5000, 2)?);
    assert_eq!((near.sum(&x)?, far.sum(&y)?), (5000, 10_000));
    assert_error(near.sum(&y), WrongDevice, &["operand"]);
    Ok(())
}
