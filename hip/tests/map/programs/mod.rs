//! Random programs over the whole language, in each kind of kernel and on random views, against
//! plain Rust.

mod device;
mod host;
mod syntax;

use hip::map::{
    Expr, Fold, add_into, add_unordered, append_unordered, gather, max_into, min_into, neighbours,
    store_unordered,
};
use hip::{Result, Stream};
use proptest::prelude::*;
use testkit::{Outcome, Test};

use self::device::record;
use self::syntax::Generator;
use self::syntax::Length::{self, Long, Medium, Short};
use crate::support::{BOUNDARIES, Placed, Placement, indices, noise, shapes, stream};

pub(crate) fn tests() -> Vec<Test> {
    let kinds = [
        ("update", Form::Update, Medium, 4),
        ("for_each", Form::ForEach, Medium, 2),
        ("map_at", Form::MapAt, Medium, 3),
        ("reduce", Form::Reduce, Medium, 3),
        ("rows", Form::Rows, Medium, 5),
        ("split_rows", Form::SplitRows, Medium, 2),
        ("short_update", Form::Update, Short, 1),
        ("short_map_at", Form::MapAt, Short, 1),
        ("short_reduce", Form::Reduce, Short, 1),
        ("short_rows", Form::Rows, Short, 1),
        ("long_update", Form::Update, Long, 1),
        ("long_rows", Form::Rows, Long, 1),
    ];
    let test = |(name, form, length, cases)| {
        Test::new(format!("programs::{name}"), move || {
            random(form, length, cases)
        })
    };
    kinds.map(test).into()
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Update,
    ForEach,
    MapAt,
    Reduce,
    Rows,
    /// Rows that are too long for one block.
    SplitRows,
}

/// All that a program reads and scatters to, but for its list.
struct Arrays {
    a: Placed<i32>,
    /// It is broadcast along some axes.
    b: Placed<i32>,
    table: Placed<i32>,
    sums: Placed<i64>,
    least: Placed<i16>,
    most: Placed<f32>,
    floats: Placed<f64>,
    stored: Placed<i32>,
}

impl Arrays {
    fn new(
        stream: &Stream,
        seed: u64,
        inputs: [Placement; 3],
        sinks: [Placement; 5],
    ) -> Result<Self> {
        let values = |array: u64| move |at| noise(seed ^ array << 32 ^ at) as i32;
        let ([a, b, table], [sums, least, most, floats, stored]) = (inputs, sinks);
        Ok(Self {
            a: a.upload(stream, values(1))?,
            b: b.upload(stream, |at| values(2)(at) >> (at % 32))?,
            table: table.upload(stream, values(3))?,
            sums: sums.upload(stream, |at| noise(at) as i64)?,
            least: least.upload(stream, |at| i16::MAX - at as i16)?,
            most: most.upload(stream, |at| at as f32 * -1e7)?,
            floats: floats.upload(stream, |at| at as f64)?,
            stored: stored.upload(stream, values(4))?,
        })
    }
}

fn random(form: Form, length: Length, cases: u32) -> Outcome {
    let (stream, is_emulated) = (stream()?, testkit::under_runner());
    let rows = |most: usize, lens| {
        (Just(1), 1..=most, lens)
            .prop_map(<[usize; 3]>::from)
            .boxed()
    };
    let shape = match form {
        Form::SplitRows => rows(2, 8200..8400usize),
        Form::Rows | Form::Reduce if length != Long => {
            prop_oneof![shapes(), rows(3, 60..1100)].boxed()
        }
        _ => shapes().boxed(),
    };
    // A small sink gets a copy in shared memory, where an emulator's atomics are wrong.
    let sinks = Placement::several::<5>(if is_emulated { [2, 4, 7] } else { [1, 2, 2] });
    let tables = shapes().prop_flat_map(Placement::several::<1>);
    let layouts = shape.prop_flat_map(Placement::several::<4>);
    let strategy = (any::<u64>(), layouts, tables, sinks).no_shrink();
    testkit::property(cases, strategy, |(seed, walked, [table], sinks)| {
        // Every test gets the same seeds.
        let seed = seed ^ noise(form as u64 + 700 * length as u64);
        check(&stream, form, length, seed, (walked, table, sinks))
    })
}

type Layouts = ([Placement; 4], Placement, [Placement; 5]);

fn check(stream: &Stream, form: Form, length: Length, seed: u64, layouts: Layouts) -> Outcome {
    const CAPACITY: usize = 200;
    let ([a, mut b, mut out, mut positions], table, sinks) = layouts;
    let (shape, mut generator) = (a.shape, Generator(seed));
    let program = generator.program(matches!(form, Form::Rows | Form::SplitRows), length);
    let boundary = BOUNDARIES[generator.below(5)];
    let mut squeezed = || shape.map(|len| [len, 1][generator.below(2)]);
    let reduced;
    (b.shape, positions.shape, reduced) = (squeezed(), squeezed(), squeezed());
    let (axis, bias) = (generator.below(3), generator.0 as i32);
    positions.shape[axis] = 1;
    match form {
        Form::MapAt => out.shape[axis] += 2,
        Form::Reduce => out.shape = reduced,
        _ => {}
    }
    let mut arrays = Arrays::new(stream, seed, [a, b, table], sinks)?;
    let mut out = out.upload(stream, |at| noise(at) as i32)?;
    let mut positions = positions.upload(stream, |at| (noise(seed ^ at) % 6) as i8 - 1)?;
    let (mut list, mut count) = (stream.full(CAPACITY + 2, -1)?, stream.upload(&[1usize])?);

    let sinks = (
        add_into(arrays.sums.view_mut()?),
        min_into(arrays.least.view_mut()?),
        max_into(arrays.most.view_mut()?),
        add_unordered(arrays.floats.view_mut()?),
        store_unordered(arrays.stored.view_mut()?),
        append_unordered(list.slice_mut(..=CAPACITY)?, &mut count),
    );
    let (a, b, table) = (arrays.a.view()?, arrays.b.view()?, arrays.table.view()?);
    let (inputs, output) = (
        (a, b, neighbours(a, boundary), gather(table), sinks),
        out.view_mut()?,
    );
    let element = |given| record(&program, None, given);
    match form {
        Form::Update => stream.update(inputs, output, |given, old| element(given) ^ old),
        Form::ForEach => stream.for_each(inputs, |given| {
            let (sums, ..) = given.4;
            sums.put([0; 3], element(given).cast::<i64>());
        }),
        Form::MapAt => stream.map_at(axis, positions.view()?, inputs, output, element),
        Form::Reduce => {
            let axes = Vec::from_iter((0..3).filter(|&axis| reduced[axis] == 1));
            let fold = Fold::new(bias, |a: Expr<i32>, b| a + b - bias);
            stream.reduce_axes(fold, &axes, inputs, output, element)
        }
        Form::Rows | Form::SplitRows => stream.update_rows(inputs, output, |row, given, old| {
            record(&program, Some(row), given) ^ old
        }),
    }?;

    let results = host::run(&program, &mut arrays, boundary);
    if form == Form::Reduce {
        indices(reduced).for_each(|at| *out.at(at) = bias);
    }
    for (mut at, checksum) in indices(shape).zip(results.checksums) {
        match form {
            Form::Update | Form::Rows | Form::SplitRows => *out.at(at) ^= checksum,
            Form::ForEach => {
                let sum = arrays.sums.at([0; 3]);
                *sum = sum.wrapping_add(checksum.into());
            }
            Form::MapAt => {
                let position = usize::try_from(*positions.at(at)).unwrap_or(1 << 40);
                at[axis] += position;
                if at[axis] < out.placement.shape[axis] {
                    *out.at(at) = checksum;
                }
            }
            Form::Reduce => *out.at(at) = out.at(at).wrapping_add(checksum).wrapping_sub(bias),
        }
    }
    let what = |array: &str| match length {
        Long => array.to_owned(),
        _ => format!("{array} of {program:?}"),
    };
    out.check(stream, &what("the output"))?;
    arrays.sums.check(stream, &what("the sums"))?;
    arrays.least.check(stream, &what("the minima"))?;
    arrays.most.check(stream, &what("the maxima"))?;
    arrays.floats.check(stream, &what("the sums of floats"))?;

    let stored = stream.download(&arrays.stored.buffer)?;
    for (offset, values) in results.stored {
        let winner = values.iter().find(|&&value| value == stored[offset]);
        arrays.stored.host[offset] = *winner.unwrap_or(&values[0]);
    }
    arrays.stored.check(stream, &what("the stores"))?;

    // The list had one element already, and has a guard after its end.
    let (list, mut appended) = (stream.download(&list)?, results.appended);
    assert_eq!(stream.download(&count)?, [1 + appended.len()]);
    let (filled, rest) = list[1..].split_at(appended.len().min(CAPACITY));
    assert!(list[0] == -1 && rest.iter().all(|&value| value == -1));
    for value in filled {
        let at = appended.iter().position(|it| it == value);
        appended.swap_remove(at.ok_or_else(|| what("the list"))?);
    }
    Ok(())
}
