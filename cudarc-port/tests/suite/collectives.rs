//! The sizes and groups of `nccl` that cudarc's own tests leave out.

use std::cell::Cell;
use std::sync::mpsc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::nccl::{Comm, ReduceOp, group_end, group_start};
use testkit::Outcome;

use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        short_collectives_are_errors,
        a_group_of_two_ranks_keeps_its_operands,
        a_group_refuses_operations_that_race,
        cpu_only(a_thread_that_is_ending_gets_errors),
    ]
}

fn short_collectives_are_errors() -> Outcome {
    let stream = stream()?;
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    let (mut long, mut short) = (stream.clone_htod(&[1; 4])?, stream.clone_htod(&[7; 3])?);
    assert_fails(
        rank.all_reduce(&long, &mut short, &ReduceOp::Sum),
        &["4 elements of output, not 3"],
    );
    assert_fails(
        rank.all_gather(&long, &mut short),
        &["4 elements of output"],
    );
    assert_fails(
        rank.reduce_scatter(&short, &mut long, &ReduceOp::Sum),
        &["4 elements of input"],
    );
    assert_fails(
        rank.group()
            .broadcast(Some(short.as_view()), long.as_view_mut(), 0),
        &["4 elements of input"],
    );
    assert_fails(rank.send(&short, -1), &["the peer is -1"]);
    assert_fails(group_end(), &["no group open"]);
    rank.all_reduce(&short, &mut long, &ReduceOp::Max)?;
    assert_eq!(stream.clone_dtoh(&long)?, [7, 7, 7, 1]);
    Ok(())
}

fn a_group_of_two_ranks_keeps_its_operands() -> Outcome {
    if CudaContext::device_count()? < 2 {
        return testkit::skip("there is one device");
    }
    let streams = vec![
        CudaContext::new(0)?.default_stream(),
        CudaContext::new(1)?.default_stream(),
    ];
    let (ranks, mut sums) = (Comm::from_devices(streams)?, Vec::new());
    group_start()?;
    for rank in &ranks {
        let mut sum = rank.stream().alloc_zeros::<u32>(1)?;
        rank.all_reduce(
            &rank.stream().clone_htod(&[rank.rank() as u32 + 1])?,
            &mut sum,
            &ReduceOp::Sum,
        )?;
        // This would get the input's memory, if that were free.
        sums.push((sum, rank.stream().clone_htod(&[100u32])?));
    }
    group_end()?;
    for (sum, _) in sums {
        assert_eq!(Vec::try_from(sum)?, [3]);
    }
    Ok(())
}

fn a_group_refuses_operations_that_race() -> Outcome {
    let (stream, sum) = (stream()?, &ReduceOp::Sum);
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    let (mut a, mut b) = (stream.clone_htod(&[1, 2])?, stream.clone_htod(&[0, 0])?);
    let mut c = stream.clone_htod(&[0, 0])?;
    let words = ["of one group use the same memory"];
    group_start()?;
    rank.all_reduce(&a, &mut b, sum)?;
    assert_fails(rank.all_reduce(&b, &mut c, sum), &words);
    assert_fails(rank.all_reduce(&c, &mut a, sum), &words);
    assert_fails(rank.all_reduce_in_place(&mut b.slice_mut(1..), sum), &words);
    rank.all_reduce(&a, &mut c, sum)?;
    // Other work on an operand comes before the group's.
    stream.memcpy_htod(&[5], &mut a)?;
    assert_eq!(stream.clone_dtoh(&b)?, [0, 0]);
    group_end()?;
    assert_eq!(
        [stream.clone_dtoh(&b)?, stream.clone_dtoh(&c)?],
        [[5, 2]; 2]
    );
    Ok(())
}

fn a_thread_that_is_ending_gets_errors() -> Outcome {
    struct Last(Option<Box<dyn FnOnce()>>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|work| work());
        }
    }
    thread_local!(static LAST: Cell<Option<Last>> = const { Cell::new(None) });

    let stream = stream()?;
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    let (from, mut to) = (stream.clone_htod(&[3])?, stream.clone_htod(&[0])?);
    let (own, (sender, receiver)) = (stream.clone(), mpsc::channel());
    let flags = CUgraphInstantiate_flags(0);
    let work = move || {
        let (stream, sum) = (rank.stream(), &ReduceOp::Sum);
        let failures = [
            group_start().is_err(),
            group_end().is_err(),
            (stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)).is_err(),
            stream.end_capture(flags).is_err(),
            (rank.group().all_reduce_in_place(to.as_view_mut(), sum)).is_err(),
        ];
        let alone = rank.all_reduce(&from, &mut to, sum);
        drop(sender.send((failures, alone, to, rank)));
    };
    let thread = std::thread::spawn(move || {
        LAST.set(Some(Last(Some(Box::new(work)))));
        // The port's thread-locals start later, and so end earlier.
        assert!(group_end().is_err() && own.end_capture(flags).is_err());
    });
    thread.join().expect("the thread ends");
    let (failures, alone, to, _rank) = receiver.recv()?;
    assert_eq!(failures, [true; 5]);
    // The group's end leaves its failure here, as a status alone.
    assert!(stream.context().check_err().is_err());
    alone?;
    assert_eq!(stream.clone_dtoh(&to)?, [3]);
    Ok(())
}
