//! Replacing the work of a graph.

use hip::{ErrorKind, VectorViewMut};
use testkit::{Outcome, assert_error};

use crate::support::{stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        updates_take_new_buffers_and_new_shapes,
        updates_take_new_edges_and_new_kinds_of_copy,
        cpu_only(only_plain_chains_are_updated_in_place),
        cpu_only(a_half_updated_graph_is_not_replayed),
        cpu_only(an_update_waits_for_earlier_replays),
    ]
}

fn updates_take_new_buffers_and_new_shapes() -> Outcome {
    let stream = stream()?;
    let (first, second) = (stream.full(4, 1u32)?, stream.full(4, 2u32)?);
    let mut target = stream.zeros(4)?;
    let mut graph = stream.capture(|| stream.copy(&first, &mut target))?;
    graph.replay(&stream)?;
    graph.update(&stream, || stream.copy(&second, &mut target))?;
    drop((first, second));
    assert_eq!(stream.download(&target)?, [1; 4]);
    graph.update(&stream, || stream.synchronize()).unwrap_err();
    graph.replay(&stream)?;
    assert_eq!(stream.download(&target)?, [2; 4]);

    graph.update(&stream, || {
        stream.fill(target.slice_mut(..1)?, 3)?;
        stream.fill(target.slice_mut(3..)?, 4)
    })?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&target)?, [3, 2, 2, 4]);
    Ok(())
}

fn updates_take_new_edges_and_new_kinds_of_copy() -> Outcome {
    let [a, b] = streams()?;
    let (mut x, mut y, mut z) = (a.zeros::<u32>(4)?, a.zeros::<u32>(4)?, a.zeros::<u32>(4)?);
    let mut fork = |last: &hip::Stream| {
        a.fill(&mut x, 1)?;
        b.fill(&mut y, 2)?;
        last.copy(if *last == a { &x } else { &y }, &mut z)
    };
    let mut graph = a.capture(|| fork(&a))?;
    graph.update(&a, || fork(&b))?;
    graph.replay(&a)?;
    assert_eq!(a.download(&z)?, [2; 4]);

    graph.update(&a, || a.copy(&x, &mut z))?;
    graph.update(&a, || {
        a.copy(x.slice(..2)?, VectorViewMut::from(&mut z).step_by(0, 2)?)
    })?;
    graph.replay(&a)?;
    assert_eq!(a.download(&z)?, [1, 2, 1, 2]);
    Ok(())
}

/// HIP would accept the others too, and get them wrong.
fn only_plain_chains_are_updated_in_place() -> Outcome {
    updates_take_new_edges_and_new_kinds_of_copy()?;
    assert_eq!(rocm_cpu::calls("hipGraphExecUpdate"), 0);
    updates_take_new_buffers_and_new_shapes()?;
    assert_eq!(rocm_cpu::calls("hipGraphExecUpdate"), 2);
    Ok(())
}

fn a_half_updated_graph_is_not_replayed() -> Outcome {
    let stream = stream()?;
    let mut x = stream.zeros::<u8>(1)?;
    let mut graph = stream.capture(|| stream.fill(&mut x, 1))?;
    for call in ["hipGraphExecUpdate", "hipGraphInstantiateWithFlags"] {
        rocm_cpu::fail_call(call, 0, hip::sys::hipError_t::hipErrorOutOfMemory.0);
    }
    graph
        .update(&stream, || stream.fill(&mut x, 2))
        .unwrap_err();
    assert_error(
        graph.replay(&stream),
        ErrorKind::Capture,
        &["update it again"],
    );
    graph.update(&stream, || stream.fill(&mut x, 3))?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [3]);
    Ok(())
}

fn an_update_waits_for_earlier_replays() -> Outcome {
    let stream = stream()?;
    let mut x = stream.zeros::<u8>(1)?;
    let mut graph = stream.capture(|| stream.fill(&mut x, 1))?;
    graph.replay(&stream)?;
    rocm_cpu::on_call("hipGraphExecUpdate", || {
        assert_eq!(rocm_cpu::pending_work(), 0)
    });
    Ok(graph.update(&stream, || stream.fill(&mut x, 2))?)
}
