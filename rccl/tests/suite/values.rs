//! Results against the reference. A real communicator is slow to make, so each test makes one,
//! and checks much on it.

use std::ops::Range;
use std::time::Duration;

use hip::{Device, ErrorKind, bf16, f16};
use lowp::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
use proptest::prelude::any;
use rccl::{Collectives, Communicator, Reduction};
use rocm_reference::collective::{self, Reduction as Expected, all_to_all, first_mismatch};
use rocm_reference::sample;
use testkit::{Outcome, Test, assert_error, property, recorded, tests, under_runner};

use crate::with_devices;
use crate::world::{connect, run};

const TIMEOUT: Duration = Duration::from_secs(1800);

pub(crate) fn tests() -> Vec<Test> {
    let sized = |size| Test::new(format!("values::{size}_ranks"), move || ranks(size)).cpu_only();
    let on_two = tests![
        all_devices,
        bytes_on_all_devices,
        fp8_on_all_devices,
        without_a_deadline
    ];
    let on_eight = (1..=8).map(sized).chain(tests![cpu_only(random_shapes)]);
    let all = [
        with_devices(2, "gfx1201", on_two),
        with_devices(8, "gfx942", on_eight.collect()),
    ];
    all.into_iter().flatten().collect()
}

trait Value: rccl::Number + collective::Number {}

impl<T: rccl::Number + collective::Number> Value for T {}

/// Each rank's input. Floating-point values stay small enough for a product of eight in FP8.
fn inputs<T: Value>(size: usize, len: usize, seed: u64) -> Vec<Vec<T>> {
    let (scale, shift) = match (T::nearest(0.5).as_f64(), T::nearest(-1.0).as_f64()) {
        (0.0, 0.0) => (100.0, 100.0),
        (0.0, _) => (100.0, 0.0),
        _ => (1.5, 0.0),
    };
    let input = |rank| {
        let values = sample::vector::<f64>(len, seed.wrapping_mul(8).wrapping_add(rank as u64));
        values
            .iter()
            .map(|value| T::nearest(value * scale + shift))
            .collect()
    };
    (0..size).map(input).collect()
}

fn blank<T: Value>(len: usize) -> impl Fn(usize) -> Vec<T> {
    move |_| vec![T::nearest(7.0); len]
}

fn mismatch<T: Value>(
    found: &[T],
    inputs: &[Vec<T>],
    reduction: Expected<'_, T>,
) -> Option<String> {
    let (index, name) = (
        first_mismatch(found, inputs, reduction)?,
        std::any::type_name::<T>(),
    );
    Some(format!(
        "{reduction:?} of {name} {inputs:?} gave {found:?}, wrong at {index}"
    ))
}

#[track_caller]
fn assert_reduced<T: Value>(found: &[T], inputs: &[Vec<T>], reduction: Expected<'_, T>) {
    assert_eq!(mismatch(found, inputs, reduction), None);
}

/// Every operator on one type. It lists the wrong results.
fn operators<T: Value>(ranks: &[Communicator], len: usize, seed: u64) -> hip::Result<Vec<String>> {
    let x = inputs::<T>(ranks.len(), len, seed);
    let weights = inputs::<T>(1, ranks.len(), !seed).remove(0);
    let weighted = Expected::Weighted(&weights);
    let mut wrong = Vec::new();
    let all = [
        Expected::Sum,
        Expected::Product,
        Expected::Min,
        Expected::Max,
        Expected::Average,
    ];
    let unweighted = ranks.len() == 1 && std::any::type_name::<T>().ends_with("Fnuz");
    for expected in all.into_iter().chain((!unweighted).then_some(weighted)) {
        let found = run(
            ranks,
            |r| x[r].clone(),
            blank(len),
            |on, r, from, to| {
                let reduction = match expected {
                    Expected::Sum => Reduction::Sum,
                    Expected::Product => Reduction::Product,
                    Expected::Min => Reduction::Min,
                    Expected::Max => Reduction::Max,
                    Expected::Average => Reduction::Average,
                    _ => Reduction::PreMulSum(weights[r]),
                };
                on.all_reduce(from, to, reduction)
            },
        )?;
        wrong.extend(
            found
                .iter()
                .filter_map(|found| mismatch(found, &x, expected)),
        );
    }
    let found = run(
        ranks,
        // A single rank reads up to 8 bytes here.
        |r| vec![weights[r]; 8],
        |r| x[r].clone(),
        |on, _, factor, data| {
            on.all_reduce_in_place(data, Reduction::PreMulSumOnDevice(factor.slice(..1)?))
        },
    );
    if unweighted {
        assert_error(found, ErrorKind::Unsupported, &["single rank"]);
        return Ok(wrong);
    }
    wrong.extend(
        found?
            .iter()
            .filter_map(|found| mismatch(found, &x, weighted)),
    );
    Ok(wrong)
}

type Check = fn(&[Communicator], usize, u64) -> hip::Result<Vec<String>>;

/// How many of [`PLAIN`] are of 8 bits.
const BYTES: usize = 2;

const PLAIN: [Check; 10] = [
    operators::<i8>,
    operators::<u8>,
    operators::<i32>,
    operators::<u32>,
    operators::<i64>,
    operators::<u64>,
    operators::<f16>,
    operators::<bf16>,
    operators::<f32>,
    operators::<f64>,
];

/// The checks of the device's flavour of FP8, after seeing that the other is refused.
fn fp8(rank: &Communicator) -> hip::Result<[Check; 2]> {
    let stream = rank.stream();
    if stream.device().properties().arch == "gfx942" {
        let refused = rank.broadcast_in_place(&mut stream.zeros::<F8E4M3>(1)?, 0);
        assert_error(refused, ErrorKind::Unsupported, &["use F8E4M3Fnuz"]);
        return Ok([operators::<F8E4M3Fnuz>, operators::<F8E5M2Fnuz>]);
    }
    let refused = rank.broadcast_in_place(&mut stream.zeros::<F8E5M2Fnuz>(1)?, 0);
    assert_error(refused, ErrorKind::Unsupported, &["OCP"]);
    Ok([operators::<F8E4M3>, operators::<F8E5M2>])
}

fn types(ranks: &[Communicator], checks: &[Check]) -> Outcome {
    let mut wrong = Vec::new();
    for (check, seed) in checks.iter().zip(1..) {
        wrong.extend(check(ranks, 5, seed)?);
    }
    match wrong.is_empty() {
        true => Ok(()),
        false => Err(wrong.join("\n").into()),
    }
}

/// The reducing collectives, apart and in place, with parts of `len` elements.
fn reductions<T: Value>(ranks: &[Communicator], len: usize, root: usize, seed: u64) -> Outcome {
    let (size, sum) = (ranks.len(), Expected::Sum);
    let x = inputs::<T>(size, size * len, seed);
    let (own, none, whole) = (
        |r: usize| x[r].clone(),
        blank::<T>(0),
        blank::<T>(size * len),
    );
    let part = |r: usize| r * len..(r + 1) * len;
    let parts = |r| Vec::from_iter(x.iter().map(|input| input[part(r)].to_vec()));

    let found = run(ranks, &none, own, |on, _, _, data| {
        on.all_reduce_in_place(data, Reduction::Sum)
    })?;
    found
        .iter()
        .for_each(|found| assert_reduced(found, &x, sum));

    let apart = run(ranks, own, &whole, |on, r, from, to| {
        on.reduce(
            from,
            (r == root).then(|| to.as_slice_mut()),
            Reduction::Sum,
            root,
        )
    })?;
    let in_place = run(ranks, &none, own, |on, _, _, data| {
        on.reduce_in_place(data, Reduction::Sum, root)
    })?;
    assert_reduced(&apart[root], &x, sum);
    assert_reduced(&in_place[root], &x, sum);
    assert!((0..size).all(|r| r == root || in_place[r] == x[r]));

    let apart = run(ranks, own, blank(len), |on, _, from, to| {
        on.reduce_scatter(from, to, Reduction::Sum)
    })?;
    let in_place = run(ranks, &none, own, |on, _, _, data| {
        on.reduce_scatter_in_place(data, Reduction::Sum)
    })?;
    for r in 0..size {
        assert_reduced(&apart[r], &parts(r), sum);
        assert_reduced(&in_place[r][part(r)], &parts(r), sum);
    }
    Ok(())
}

/// The collectives that only move data, apart and in place.
fn moves<T: Value>(ranks: &[Communicator], len: usize, root: usize, seed: u64) -> Outcome {
    let size = ranks.len();
    let x = inputs::<T>(size, size * len, seed);
    let (own, none, whole) = (
        |r: usize| x[r].clone(),
        blank::<T>(0),
        blank::<T>(size * len),
    );
    let part = |r: usize| r * len..(r + 1) * len;
    let own_part = |r: usize| x[r][part(r)].to_vec();
    let gathered = Vec::from_iter((0..size).flat_map(own_part));

    let expected = vec![own(root); size];
    let found = run(ranks, own, &whole, |on, r, from, to| {
        on.broadcast((r == root).then(|| from.as_slice()), to, root)
    })?;
    assert_eq!(found, expected);
    assert_eq!(
        run(ranks, &none, own, |on, _, _, data| on
            .broadcast_in_place(data, root))?,
        expected
    );

    let expected = vec![gathered.clone(); size];
    assert_eq!(
        run(ranks, own_part, &whole, |on, _, from, to| on
            .all_gather(from, to))?,
        expected
    );
    assert_eq!(
        run(ranks, &none, own, |on, _, _, data| on
            .all_gather_in_place(data))?,
        expected
    );

    let found = run(ranks, own_part, &whole, |on, _, from, to| {
        on.gather(from, Some(to.into()), root)
    })?;
    assert!((0..size).all(|r| found[r]
        == if r == root {
            gathered.clone()
        } else {
            whole(r)
        }));
    let found = run(ranks, &none, own, |on, _, _, data| {
        on.gather_in_place(data, root)
    })?;
    assert!((0..size).all(|r| found[r] == if r == root { gathered.clone() } else { own(r) }));

    let found = run(ranks, own, blank(len), |on, r, from, to| {
        on.scatter((r == root).then(|| from.as_slice()), to, root)
    })?;
    assert_eq!(found.concat(), x[root]);
    let found = run(ranks, &none, own, |on, _, _, data| {
        on.scatter_in_place(data, root)
    })?;
    for (r, mut expected) in x.iter().cloned().enumerate() {
        expected[part(r)].copy_from_slice(&x[root][part(r)]);
        assert_eq!(found[r], expected);
    }

    let expected = all_to_all(&x);
    assert_eq!(
        run(ranks, own, &whole, |on, _, from, to| on
            .all_to_all(from, to))?,
        expected
    );
    assert_eq!(
        run(ranks, &none, own, |on, _, _, data| on
            .all_to_all_in_place(data))?,
        expected
    );
    Ok(())
}

/// Parts of 0 to 3 elements with gaps between them, and the output's in reverse order.
fn varied(ranks: &[Communicator]) -> Outcome {
    let size = ranks.len();
    let x = inputs::<i32>(size, 4 * size, 9);
    let own = |r: usize| x[r].clone();
    let range = |slot: usize, len: usize| 4 * slot..4 * slot + len;
    let each = |range: &dyn Fn(usize) -> Range<usize>| Vec::from_iter((0..size).map(range));
    let check = |found: Vec<Vec<i32>>,
                 sent: &dyn Fn(usize) -> Vec<_>,
                 received: &dyn Fn(usize) -> Vec<_>| {
        for (r, mut expected) in x.iter().cloned().enumerate() {
            for (peer, part) in received(r).into_iter().enumerate() {
                let from: Range<usize> = sent(peer).remove(r);
                expected.splice::<Range<usize>, _>(part, x[peer][from].iter().copied());
            }
            assert_eq!(found[r], expected);
        }
    };

    let len = |from: usize, to: usize| (3 + from + 2 * to) % 4;
    let sent = |r| each(&|peer| range(peer, len(r, peer)));
    let received = |r| each(&|peer| range(size - 1 - peer, len(peer, r)));
    let found = run(ranks, own, own, |on, r, from, to| {
        on.all_to_all_varied(from, &sent(r), to, &received(r))
    })?;
    check(found, &sent, &received);

    let swapped = |r| each(&|peer| range(peer, (2 + r + peer) % 4));
    let found = run(ranks, own, own, |on, r, _, data| {
        on.all_to_all_varied_in_place(data, &swapped(r))
    })?;
    check(found, &swapped, &swapped);
    Ok(())
}

/// Each rank sends to the next, in a group of the unscoped form.
fn ring(ranks: &[Communicator]) -> Outcome {
    let (size, mut buffers) = (ranks.len(), Vec::new());
    for rank in ranks {
        let stream = rank.stream();
        buffers.push((
            stream.upload(&[rank.rank() as u64 + 1; 3])?,
            stream.zeros::<u64>(3)?,
        ));
    }
    let mut group = rccl::Group::new();
    for (rank, (from, to)) in ranks.iter().zip(&mut buffers) {
        group.on(rank).send(&*from, (rank.rank() + 1) % size)?;
        group
            .on(rank)
            .receive(to, (rank.rank() + size - 1) % size)?;
    }
    group.end()?;
    for (r, (_, to)) in buffers.iter().enumerate() {
        assert_eq!(
            ranks[r].stream().download(to)?,
            [((r + size - 1) % size) as u64 + 1; 3]
        );
    }
    Ok(())
}

/// Even and odd ranks, each in reverse order, and without rank 1.
fn split(ranks: &[Communicator]) -> Outcome {
    let color = |r: usize| (r != 1).then_some(r as u32 % 2);
    let choices = ranks
        .iter()
        .map(|rank| (rank, color(rank.rank()), -(rank.rank() as i32)));
    let children = Communicator::split_all(choices)?;
    assert!(
        children
            .iter()
            .enumerate()
            .all(|(r, child)| child.is_some() == (r != 1))
    );
    let (parents, children): (Vec<usize>, Vec<_>) = children
        .into_iter()
        .enumerate()
        .filter_map(|(r, child)| Some((r, child?)))
        .unzip();
    let mut buffers = Vec::new();
    for (&r, child) in parents.iter().zip(&children) {
        buffers.push(child.stream().upload(&vec![r as u32 + 1; child.size()])?);
    }
    rccl::group(|group| {
        let mut members = children.iter().zip(&mut buffers);
        members.try_for_each(|(child, data)| group.on(child).all_gather_in_place(data))
    })?;
    for ((&r, child), data) in parents.iter().zip(&children).zip(&buffers) {
        let kin = parents
            .iter()
            .rev()
            .filter(|&&other| color(other) == color(r));
        assert_eq!(
            child.stream().download(data)?,
            Vec::from_iter(kin.map(|&r| r as u32 + 1))
        );
    }
    Ok(())
}

fn collectives(ranks: &[Communicator]) -> Outcome {
    let last = ranks.len() - 1;
    reductions::<f32>(ranks, 3, last, 1)?;
    moves::<i32>(ranks, 3, last, 2)?;
    varied(ranks)?;
    ring(ranks)?;
    if !under_runner() {
        reductions::<bf16>(ranks, 0, 0, 3)?;
        moves::<f64>(ranks, 0, 0, 4)?;
    }
    split(ranks)
}

/// Results that the reference leaves open, or takes from RCCL: wrapping, and rounding.
fn as_recorded(ranks: &[Communicator]) -> Outcome {
    fn pair<T: Value>(
        ranks: &[Communicator],
        x: [[f64; 3]; 2],
        op: Reduction<'static, T>,
    ) -> hip::Result<Vec<f64>> {
        let own = |r: usize| x[r].map(T::nearest).to_vec();
        let found = run(ranks, blank(0), own, |on, _, _, data| {
            on.all_reduce_in_place(data, op)
        })?;
        Ok(found[1].iter().map(|value| value.as_f64()).collect())
    }
    let integers = [[100.0, -7.0, 127.0], [100.0, 2.0, -128.0]];
    let reals = [[1.0, 0.3, -20.0], [0.07, 1.7, 3.3]];
    let found = [
        pair::<i8>(ranks, integers, Reduction::Sum)?,
        pair::<i32>(ranks, integers, Reduction::PreMulSum(3))?,
        pair::<bf16>(ranks, reals, Reduction::Product)?,
    ];
    assert_eq!(
        pair::<i8>(ranks, integers, Reduction::Average)?,
        [100.0, -2.0, 0.0]
    );
    recorded!("two_ranks", &found.concat(), 0.0)
}

fn all_devices() -> Outcome {
    let ranks = connect(Device::count()?, TIMEOUT)?;
    collectives(&ranks)?;
    if ranks.len() == 2 {
        as_recorded(&ranks)?;
    }
    crate::misuse::all(&ranks)?;
    let typed = types(&ranks, &PLAIN[BYTES..]);
    typed.and(crate::deadlines::an_abort_ends_a_wait_on_another_thread(
        &ranks,
    ))
}

fn bytes_on_all_devices() -> Outcome {
    types(&connect(Device::count()?, TIMEOUT)?, &PLAIN[..BYTES])
}

fn fp8_on_all_devices() -> Outcome {
    let ranks = connect(Device::count()?, TIMEOUT)?;
    types(&ranks, &fp8(&ranks[0])?)
}

fn without_a_deadline() -> Outcome {
    let ranks = connect(Device::count()?, None)?;
    reductions::<f32>(&ranks, 3, 0, 1)?;
    ring(&ranks)
}

fn ranks(size: usize) -> Outcome {
    let ranks = connect(size, TIMEOUT)?;
    collectives(&ranks)?;
    types(&ranks, &[&PLAIN[..], &fp8(&ranks[0])?].concat())
}

fn random_shapes() -> Outcome {
    let worlds = (1..=8)
        .map(|size| connect(size, TIMEOUT))
        .collect::<hip::Result<Vec<_>>>()?;
    property(
        16,
        (0..8usize, 0..40usize, 0..8usize, any::<u64>()),
        |(world, len, root, seed)| {
            let ranks = &worlds[world];
            reductions::<f16>(ranks, len, root % ranks.len(), seed)?;
            moves::<u8>(ranks, len, root % ranks.len(), seed)
        },
    )
}
