//! The language's six rules, where a program that breaks one compiles. `tests/misuse` has the
//! programs that do not, and `hostile` those that try to write out of range.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hip::ErrorKind::{InvalidArgument, ShapeMismatch};
use hip::Matrix;
use hip::map::{
    Boundary, Expr, Fold, Row, Sum, add_into, append_unordered, gather, indices, neighbours,
    random, range, repeat,
};
use testkit::{Outcome, Test, assert_error};

use crate::support::{assert_bits, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        a_row_has_one_result,
        a_list_has_one_count,
        a_fold_only_combines,
        values_leave_a_region_as_its_result,
        a_loop_cannot_move_its_end,
        every_element_takes_part_in_a_collective,
        cpu_only(no_block_waits_for_another),
        cpu_only(new_values_compile_nothing),
    ]
}

type Int = Expr<i32>;

/// Rule 2: the elements of a row would each write another value to one place.
fn a_row_has_one_result() -> Outcome {
    let stream = stream()?;
    let (x, mut results) = (
        Matrix::from_slice(&stream, [2, 3], &[1; 6])?,
        stream.full(2, 7)?,
    );
    let programs: [fn(&Row, Int) -> Int; 7] = [
        |row, x| row.sum(x) + x,
        |row, x| row.scan(Sum, x),
        |row, x| row.count(x.gt(0)).0.cast(),
        |row, _| row.position().cast(),
        |_, x| x.gt(0).branch(|| 1, || 2),
        |_, x| range(0, x, 9).fold(0, |sum, _| sum + 1),
        |_, x| repeat(9).fold_while(0, |sum| sum.lt(x), |sum, _| sum + 1),
    ];
    for program in programs {
        let result = stream.map_rows(&x, &mut results, program);
        assert_error(result, ShapeMismatch, &["varies along the row"]);
    }
    assert_eq!(stream.download(&results)?, [7; 2]);
    Ok(())
}

/// Rule 2.
fn a_list_has_one_count() -> Outcome {
    let stream = stream()?;
    let (mut values, mut counts) = (stream.zeros::<i32>(2)?, stream.zeros(2)?);
    for len in [0, 2] {
        let list = append_unordered(&mut values, counts.slice_mut(..len)?);
        assert_error(
            stream.for_each(list, |list| list.push(1)),
            ShapeMismatch,
            &["one element"],
        );
    }
    assert_eq!(
        (stream.download(&values)?, stream.download(&counts)?),
        (vec![0; 2], vec![0; 2])
    );
    Ok(())
}

/// Rule 6: which values a fold meets, and how often, is up to the kernel.
fn a_fold_only_combines() -> Outcome {
    let stream = stream()?;
    let (mut x, mut calls) = (stream.upload(&[1, 2])?, stream.zeros::<u32>(1)?);
    let result = stream.update_rows(add_into(&mut calls), &mut x, |row, calls, x| {
        let counted = |a: Int, b| {
            calls.put(0, 1);
            a + b
        };
        row.reduce(Fold::new(0, counted), x)
    });
    assert_error(result, InvalidArgument, &["cannot scatter"]);
    let result = stream.update_rows((), &mut x, |row, (), x| {
        row.reduce(Fold::new(0, |a: Int, b| a + b * x), x)
    });
    assert_error(result, InvalidArgument, &["may differ between elements"]);
    assert_eq!(
        (stream.download(&x)?, stream.download(&calls)?),
        (vec![1, 2], vec![0])
    );
    Ok(())
}

/// Rule 3: a loop carries its state, and nothing else.
fn values_leave_a_region_as_its_result() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1, 2])?;
    let programs: [fn((), Int) -> Int; 3] = [
        |(), mut x| {
            repeat(3).for_each(|_| x += 1);
            x
        },
        |(), mut x| {
            x.gt(1).then(|| x += 1);
            x
        },
        |(), x| {
            let shared = std::cell::Cell::new(x);
            x.gt(1).branch(|| shared.replace(x + 1), || shared.get())
        },
    ];
    for program in programs {
        assert_error(
            stream.update((), &mut x, program),
            InvalidArgument,
            &["loop or branch that has ended"],
        );
    }
    let unfinished = stream.update((), &mut x, |(), x| {
        let unwind = || repeat(3).for_each(|_| resume_unwind(Box::new(())));
        assert!(catch_unwind(AssertUnwindSafe(unwind)).is_err());
        x + 1
    });
    assert_error(unfinished, InvalidArgument, &["panic", "unfinished"]);
    assert_eq!(stream.download(&x)?, [1, 2]);
    Ok(())
}

/// Rule 3: the nearest thing to an endless loop stops at the count that it was entered with.
fn a_loop_cannot_move_its_end() -> Outcome {
    let stream = stream()?;
    let ends = stream.map_new(&stream.upload(&[3, 500])?, |end| {
        range(0, end, 100).fold_while(end, |_| true.into(), |end, _| end + 1)
    })?;
    assert_eq!(stream.download(&ends)?, [6, 600]);
    Ok(())
}

/// Rule 4.
fn every_element_takes_part_in_a_collective() -> Outcome {
    let stream = stream()?;
    let mut x = stream.upload(&[1, 2])?;
    let programs: [fn(&Row, (), Int) -> Int; 5] = [
        |row, (), x| x.gt(1).branch(|| row.sum(x), || x),
        |row, (), x| x.gt(1).branch(|| x, || row.at(0, x)),
        |row, (), x| range(0, x, 9).fold(x, |x, _| row.scan(Sum, x)),
        |row, (), x| repeat(9).fold_while(x, |x| row.count(x.gt(1)).1.gt(0), |x, _| x - 1),
        |row, (), x| row.reduce(Fold::new(0, |a: Int, b| a + row.max(b)), x),
    ];
    for program in programs {
        let result = stream.update_rows((), &mut x, program);
        assert_error(
            result,
            InvalidArgument,
            &["cannot be reduced or scanned inside"],
        );
    }
    assert_eq!(stream.download(&x)?, [1, 2]);
    Ok(())
}

/// Rule 5. No program can break it, since the language has no way to wait. The CPU device runs one
/// block to its end before it starts the next, and here each block needs the sum of all the others.
fn no_block_waits_for_another() -> Outcome {
    const LEN: usize = 30_000;
    let stream = stream()?;
    let after = stream.map_rows_new(indices([LEN]), |row, [i]| row.sum(i) - row.scan(Sum, i))?;
    assert!(
        rocm_cpu::calls("hipModuleLaunchKernel") > 1,
        "the row was not split"
    );
    let expected = Vec::from_iter((0..LEN).map(|i| (LEN + i) * (LEN - 1 - i) / 2));
    assert_bits("sums", &stream.download(&after)?, &expected);
    Ok(())
}

/// Counts, limits, seeds, defaults and positions are all arguments.
fn new_values_compile_nothing() -> Outcome {
    let (stream, len) = (stream()?, 8);
    for (n, turns) in [(1, 9), (2, 100), (7, 12)] {
        let (x, mut sums) = (stream.full(len, n)?, stream.zeros::<i32>(len)?);
        let inputs = (
            neighbours(&x, Boundary::Constant(n)),
            gather(&x),
            add_into(&mut sums),
        );
        let mut y = stream.map_new(inputs, |(near, table, sums)| {
            range(0, n, turns).for_each(|at| sums.put(at, table.get_or(at + len, n)));
            let draw = random(n as u64, (n, len)).uniform::<f32>();
            repeat(turns).fold(0, |sum, _| {
                draw.lt(1.0).branch(|| sum + near.shifted(n), || n)
            })
        })?;
        stream.update_rows((), &mut y, |row, (), y| {
            row.reduce(Fold::new(n, |a: Int, b| a + b - n), y)
        })?;
        stream.map_at(0, x.slice(..1)?, (), &mut y, |()| n.into())?;
        let total = stream.reduce_new(Sum, &[0], (&y, &sums), |(y, sums)| y + sums * n)?;
        let len = len as i32;
        let row = len * turns as i32 * n - (len - 1) * n;
        assert_eq!(
            stream.download(&total)?,
            [(len - 1) * row + n + len * n * n * n]
        );
        assert_eq!(rocm_cpu::calls("hipModuleLoadData"), 4);
    }
    Ok(())
}
