//! Calls that are refused, and failures of RCCL.

use std::time::Duration;

use hip::ErrorKind::{Capture, InvalidArgument, OutOfBounds, ShapeMismatch, Vendor, WrongDevice};
use hip::{Device, Result};
use rccl::Reduction::{PreMulSum, PreMulSumOnDevice, Sum};
use rccl::{Collectives, Communicator, UniqueId, sys};
use rocm_cpu::ReportKind;
use testkit::{Outcome, Test, assert_error, tests};

use crate::with_devices;
use crate::world::{connect, pair, run};

const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn tests() -> Vec<Test> {
    let tests = tests![
        cpu_only(lengths_are_checked_against_the_ranks),
        cpu_only(ranks_are_checked),
        cpu_only(ranks_that_disagree_are_reported_and_fail),
        cpu_only(every_failing_call_is_an_error_and_never_a_hang),
        cpu_only(a_raw_communicator_is_adopted),
    ];
    with_devices(2, "gfx942", tests)
}

/// What is refused with any number of ranks, after which they still work.
pub(crate) fn all(ranks: &[Communicator]) -> Outcome {
    let (rank, size) = (&ranks[0], ranks.len());
    let (x, mut y) = (
        rank.stream().zeros::<f32>(4)?,
        rank.stream().zeros::<f32>(3)?,
    );
    let words = ["AllReduce of f32 on rank 0", "output of 4, not 3"];
    assert_error(rank.all_reduce(&x, &mut y, Sum), ShapeMismatch, &words);
    assert_error(
        rank.broadcast_in_place(&mut y, size),
        InvalidArgument,
        &["no rank"],
    );
    assert_error(rank.send(&x, usize::MAX), InvalidArgument, &["no rank"]);
    assert_error(
        rank.reduce(&x, None, Sum, 0),
        InvalidArgument,
        &["root needs an output"],
    );
    assert_error(
        rank.scatter(None, &mut y, 0),
        InvalidArgument,
        &["root needs an input"],
    );
    let factor = PreMulSumOnDevice(x.as_slice());
    assert_error(
        rank.all_reduce_in_place(&mut y, factor),
        ShapeMismatch,
        &["factor has 4"],
    );
    assert_error(rank.split(Some(u32::MAX), 0), InvalidArgument, &["colour"]);
    let twice = Communicator::split_all([(rank, None, 0), (rank, None, 0)]);
    assert_error(twice, InvalidArgument, &["twice"]);

    let clone = rank.clone();
    let overrun = rccl::group(|group| {
        group.on(rank).send(&x, 0)?;
        group.on(&clone).receive(&mut y, 0)
    });
    assert_error(overrun, ShapeMismatch, &["itself has 16 bytes", "12"]);
    let mut parts = rank.stream().zeros::<f32>(size)?;
    let crossed = rccl::group(|group| {
        group.on(rank).send(x.slice(..3)?, 0)?;
        group.on(rank).gather_in_place(&mut parts, 0)?;
        group.on(rank).receive(&mut y, 0)
    });
    assert_error(crossed, InvalidArgument, &["Gather", "between"]);

    let captured = rank
        .stream()
        .capture(|| rank.all_reduce_in_place(&mut y, Sum));
    assert_error(captured, Capture, &["a collective"]);
    let mut group = rccl::Group::new();
    group.on(rank).all_reduce_in_place(&mut y, Sum)?;
    assert_error(
        rank.stream().capture(|| group.end()),
        Capture,
        &["a collective"],
    );

    assert_eq!(count(ranks)?, vec![[size as u32]; size]);
    Ok(())
}

fn count(ranks: &[Communicator]) -> Result<Vec<Vec<u32>>> {
    run(
        ranks,
        |_| vec![1],
        |_| vec![0],
        |on, _, from, to| on.all_reduce(from, to, PreMulSum(1)),
    )
}

fn lengths_are_checked_against_the_ranks() -> Outcome {
    let [rank, other] = &pair(TIMEOUT)?;
    let (x, mut y) = (rank.stream().zeros::<u8>(4)?, rank.stream().zeros::<u8>(4)?);
    assert_error(
        rank.all_gather(&x, &mut y),
        ShapeMismatch,
        &["output of 8, not 4"],
    );
    assert_error(
        rank.gather(&x, Some(y.as_slice_mut()), 0),
        ShapeMismatch,
        &["8, not 4"],
    );
    assert_error(
        rank.reduce_scatter(&x, &mut y, Sum),
        ShapeMismatch,
        &["2, not 4"],
    );
    assert_error(
        rank.scatter(Some(x.as_slice()), &mut y, 0),
        ShapeMismatch,
        &["2, not 4"],
    );
    assert_error(
        rank.all_to_all(&x, y.slice_mut(..2)?),
        ShapeMismatch,
        &["4, not 2"],
    );
    let odd = rank.all_gather_in_place(y.slice_mut(..3)?);
    assert_error(odd, ShapeMismatch, &["3 elements are not 2 equal parts"]);
    for (parts, kind, words) in [
        (&[0..2, 2..3, 3..4][..], ShapeMismatch, "3 parts"),
        (&[0..2, 3..5], OutOfBounds, "3..5"),
        (&[0..2, 1..3], InvalidArgument, "overlap"),
        (&[0..1, 2..4], ShapeMismatch, "itself"),
    ] {
        assert_error(
            rank.all_to_all_varied(&x, &[0..2, 2..4], &mut y, parts),
            kind,
            &[words],
        );
    }
    let mut z = other.stream().zeros::<u8>(4)?;
    let astray = rccl::group(|group| {
        group.on(rank).all_reduce(&x, &mut y, Sum)?;
        group.on(other).all_reduce(&x, &mut z, Sum)
    });
    assert_error(astray, WrongDevice, &["rank 1 of 2"]);
    assert_eq!(
        rocm_cpu::calls("ncclGroupStart"),
        1,
        "only joining reached RCCL"
    );
    Ok(rank.check()?)
}

fn ranks_are_checked() -> Outcome {
    let (stream, id) = (Device::new(0)?.new_stream()?, UniqueId::new()?);
    assert_error(Communicator::all(&[]), InvalidArgument, &["at least one"]);
    let twice = Communicator::all(&[stream.clone(), stream.clone()]);
    assert_error(twice, InvalidArgument, &["ranks 0 and 1"]);
    assert_error(
        Communicator::join(&stream, &id, 2, 2),
        InvalidArgument,
        &["no rank 2"],
    );
    assert_error(
        Communicator::join(&stream, &id, 0, 1 << 31),
        InvalidArgument,
        &["too many"],
    );
    Ok(())
}

fn ranks_that_disagree_are_reported_and_fail() -> Outcome {
    let ranks = pair(TIMEOUT)?;
    let uneven = |r| vec![1u8; r + 1];
    let outcome = run(&ranks, uneven, uneven, |on, _, from, to| {
        on.all_reduce(from, to, Sum)
    });
    assert_error(outcome, InvalidArgument, &["ncclInvalidUsage", "aborted"]);
    let reports = rocm_cpu::take_reports();
    assert!(
        reports
            .iter()
            .all(|report| report.kind() == ReportKind::Misuse)
    );
    assert!(reports[0].to_string().contains("2 of u8"), "{reports:?}");
    Ok(())
}

fn every_failing_call_is_an_error_and_never_a_hang() -> Outcome {
    let calls = "ncclGetUniqueId ncclGroupStart ncclCommInitRankConfig ncclGroupEnd ncclCommCount \
        ncclCommGetAsyncError ncclCommUserRank ncclRedOpCreatePreMulSum ncclAllReduce ncclCommSplit";
    let job = || {
        let ranks = connect(2, TIMEOUT)?;
        count(&ranks)?;
        Communicator::split_all(ranks.iter().map(|rank| (rank, Some(0), 0)))
    };
    for name in calls.split_whitespace() {
        for nth in 0..if name == "ncclGetUniqueId" { 1 } else { 2 } {
            rocm_cpu::fail_call(name, nth, sys::ncclResult_t::ncclSystemError.0);
            assert_error(job(), Vendor, &[name]);
        }
    }
    drop(job()?);
    Device::new(0)?.synchronize()?;
    let leaks = rocm_cpu::leaks();
    assert!(leaks.is_empty(), "{leaks:?}");
    Ok(())
}

fn a_raw_communicator_is_adopted() -> Outcome {
    let (stream, id) = (Device::new(0)?.new_stream()?, UniqueId::new()?.as_raw());
    let (mut raw, no_config) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `raw` is writable, and then a communicator of the stream's device that is ours.
    let rank = unsafe {
        hip::call!(sys::ncclCommInitRankConfig(
            &raw mut raw,
            1,
            id,
            0,
            no_config
        ))?;
        Communicator::builder().adopt(&stream, raw)?
    };
    assert_eq!(rank.as_raw(), raw);
    assert_eq!(count(&[rank])?, [[1]]);
    assert_eq!(rocm_cpu::calls("ncclCommDestroy"), 1);
    Ok(())
}
