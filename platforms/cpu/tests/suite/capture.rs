//! Capture and graphs.

use std::ffi::CString;
use std::ptr::null_mut;

use hip_sys::{
    hipGraph_t, hipGraphExec_t, hipGraphExecUpdateResult, hipStream_t, hipStreamCaptureMode,
};
use rocm_cpu::ReportKind;
use testkit::Outcome;

use crate::support::*;

const RELAXED: hipStreamCaptureMode = hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
const GLOBAL: hipStreamCaptureMode = hipStreamCaptureMode::hipStreamCaptureModeGlobal;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(a_forked_graph_replays),
        isolated(an_update_needs_the_same_shape),
        isolated(which_calls_a_capture_allows),
        cpu_only(an_event_from_before_is_refused),
        cpu_only(a_second_root_races_with_earlier_work),
        cpu_only(branches_race_in_a_replay),
        cpu_only(a_replay_needs_its_memory),
    ]
}

fn capture(stream: hipStream_t, body: impl FnOnce()) -> hipGraph_t {
    ok!(hipStreamBeginCapture(stream, RELAXED));
    body();
    out(|graph| ok!(hipStreamEndCapture(stream, graph)))
}

fn instantiate(graph: hipGraph_t) -> hipGraphExec_t {
    out(|executable| ok!(hipGraphInstantiateWithFlags(executable, graph, 0)))
}

/// A graph that fills `a` and `b` in parallel, and then copies four bytes of `b` to `a`.
fn diamond(stream: hipStream_t, a: Pointer, b: Pointer) -> hipGraph_t {
    let side = crate::support::stream();
    capture(stream, || {
        order(stream, side);
        fill(a, 1, 8, stream);
        fill(b, 2, 8, side);
        order(side, stream);
        copy(a, b, 4, stream);
    })
}

fn a_forked_graph_replays() -> Outcome {
    let (stream, a, b) = (stream(), upload(&[0u8; 8]), malloc(8));
    let graph = diamond(stream, a, b);
    assert_holds(a, stream, [0u8; 8]);
    assert_eq!(
        out(|count| ok!(hipGraphGetNodes(graph, null_mut(), count))),
        3
    );
    let file = tempfile::NamedTempFile::new()?;
    let path = CString::new(file.path().as_os_str().as_encoded_bytes())?;
    ok!(hipGraphDebugDotPrint(graph, path.as_ptr(), 0));
    assert_eq!(std::fs::read_to_string(&file)?.matches("->").count(), 2);
    let executable = instantiate(graph);
    ok!(hipGraphDestroy(graph));
    for _ in 0..2 {
        fill(b, 9, 8, stream);
        // Only one branch would wait for that.
        ok!(hipStreamSynchronize(stream));
        ok!(hipGraphLaunch(executable, stream));
    }
    assert_holds(a, stream, [2u8, 2, 2, 2, 1, 1, 1, 1]);
    ok!(hipGraphExecDestroy(executable));
    clean()
}

fn an_update_needs_the_same_shape() -> Outcome {
    let (stream, a, b) = (stream(), malloc(8), malloc(8));
    let executable = instantiate(capture(stream, || fill(a, 1, 8, stream)));
    let mut verdict = hipGraphExecUpdateResult::default();
    let mut update = |graph| {
        c!(hipGraphExecUpdate(
            executable,
            graph,
            &mut null_mut(),
            &mut verdict
        ))
    };
    assert_eq!(
        update(capture(stream, || fill(a, 5, 8, stream))),
        E::hipSuccess
    );
    assert_eq!(
        update(diamond(stream, a, b)),
        E::hipErrorGraphExecUpdateFailure
    );
    assert_eq!(
        verdict,
        hipGraphExecUpdateResult::hipGraphExecUpdateErrorTopologyChanged
    );
    ok!(hipGraphLaunch(executable, stream));
    assert_holds(a, stream, [5u8; 8]);
    clean()
}

/// The streams, events and memory of one attempt. `before` and `outside` were recorded before the
/// capture began, on its stream and on `other`; `inside` was recorded in it.
struct Scene {
    stream: hipStream_t,
    other: hipStream_t,
    before: hip_sys::hipEvent_t,
    outside: hip_sys::hipEvent_t,
    inside: hip_sys::hipEvent_t,
    block: Pointer,
    spare: Pointer,
}

/// The status of `call` during a capture, and of that capture's end.
fn attempt(mode: hipStreamCaptureMode, call: fn(&Scene) -> E) -> (E, E) {
    let scene = Scene {
        stream: stream(),
        other: stream(),
        before: event(),
        outside: event(),
        inside: event(),
        block: malloc(8),
        spare: pinned(8),
    };
    ok!(hipEventRecord(scene.before, scene.stream));
    ok!(hipEventRecord(scene.outside, scene.other));
    ok!(hipStreamSynchronize(scene.stream));
    ok!(hipStreamSynchronize(scene.other));
    ok!(hipStreamBeginCapture(scene.stream, mode));
    fill(scene.block, 1, 8, scene.stream);
    ok!(hipEventRecord(scene.inside, scene.stream));
    (
        call(&scene),
        c!(hipStreamEndCapture(scene.stream, &mut null_mut())),
    )
}

fn which_calls_a_capture_allows() -> Outcome {
    let allowed = (E::hipSuccess, E::hipSuccess);
    let harmless = |status| (status, E::hipSuccess);
    let fatal = |status| (status, E::hipErrorStreamCaptureInvalidated);
    let unsupported = fatal(E::hipErrorStreamCaptureUnsupported);
    type Row = (hipStreamCaptureMode, fn(&Scene) -> E, (E, E));
    #[rustfmt::skip]
    let rows: &[Row] = &[
        (RELAXED, |_| c!(hipMalloc(&mut null_mut(), 8)), allowed),
        (GLOBAL, |_| c!(hipMalloc(&mut null_mut(), 8)), unsupported),
        (RELAXED, |s| c!(hipHostFree(s.spare)), allowed),
        (RELAXED, |_| c!(hipFree(malloc(8))), allowed),
        (GLOBAL, |s| c!(hipFree(s.block)), unsupported),
        (RELAXED, |_| c!(hipDeviceSynchronize()), unsupported),
        (RELAXED, |s| c!(hipStreamSynchronize(s.stream)), unsupported),
        (RELAXED, |s| c!(hipStreamQuery(s.stream)), unsupported),
        (RELAXED, |s| c!(hipStreamSynchronize(s.other)), allowed),
        (GLOBAL, |s| c!(hipStreamSynchronize(s.other)), unsupported),
        (GLOBAL, |s| c!(hipStreamQuery(s.other)), unsupported),
        (RELAXED, |s| c!(hipEventQuery(s.inside)), fatal(E::hipErrorCapturedEvent)),
        (RELAXED, |s| c!(hipEventSynchronize(s.inside)), fatal(E::hipErrorCapturedEvent)),
        (RELAXED, |s| c!(hipEventQuery(s.outside)), allowed),
        (GLOBAL, |s| c!(hipEventQuery(s.outside)), unsupported),
        (GLOBAL, |s| c!(hipEventSynchronize(s.outside)), unsupported),
        (RELAXED, |s| c!(hipStreamWaitEvent(s.stream, s.outside, 0)), allowed),
        (RELAXED, |s| c!(hipStreamWaitEvent(s.other, s.before, 0)), harmless(E::hipErrorStreamCaptureIsolation)),
        (RELAXED, |s| c!(hipMemcpyWithStream(s.spare, s.block, 8, ANY, s.stream)), unsupported),
        (RELAXED, |s| c!(hipMemcpyWithStream(s.spare, s.block, 8, ANY, s.other)), allowed),
        (RELAXED, |s| c!(hipMemcpyAsync([0u8; 8].as_mut_ptr().cast(), s.block, 8, ANY, s.other)), allowed),
        (RELAXED, |s| c!(hipMemcpy(s.spare, s.block, 8, ANY)), fatal(E::hipErrorStreamCaptureImplicit)),
        (RELAXED, |s| c!(hipMemsetAsync(s.block, 0, 8, null_mut())), allowed),
        (RELAXED, |_| c!(hipStreamSynchronize(null_mut())), allowed),
        (RELAXED, |s| c!(hipStreamDestroy(s.other)), allowed),
        (RELAXED, |_| create_and_destroy_pool(), allowed),
        (RELAXED, |s| c!(hipStreamBeginCapture(s.stream, RELAXED)), harmless(E::hipErrorIllegalState)),
        (RELAXED, |s| c!(hipStreamEndCapture(s.other, &mut null_mut())), harmless(E::hipErrorIllegalState)),
        (RELAXED, fork_without_join, (E::hipSuccess, E::hipErrorStreamCaptureUnjoined)),
    ];
    let outcomes = rows
        .iter()
        .enumerate()
        .map(|(row, &(mode, call, expected))| (row, attempt(mode, call), expected));
    let wrong: Vec<_> = outcomes
        .filter(|(_, found, expected)| found != expected)
        .collect();
    assert!(wrong.is_empty(), "row, found, expected: {wrong:?}");
    clean()
}

/// HIP 7.2.4 allows this, but its later source does not, and a program has to suit both.
fn an_event_from_before_is_refused() -> Outcome {
    let fatal = (
        E::hipErrorCapturedEvent,
        E::hipErrorStreamCaptureInvalidated,
    );
    assert_eq!(attempt(RELAXED, |s| c!(hipEventQuery(s.before))), fatal);
    assert_eq!(
        attempt(RELAXED, |s| c!(hipEventSynchronize(s.before))),
        fatal
    );
    clean()
}

fn a_second_root_races_with_earlier_work() -> Outcome {
    let (stream, a, b) = (stream(), malloc(8), malloc(8));
    let executable = instantiate(diamond(stream, a, b));
    fill(b, 9, 8, stream);
    ok!(hipGraphLaunch(executable, stream));
    assert_reports(&[ReportKind::Race]);
    clean()
}

fn create_and_destroy_pool() -> E {
    let mut pool = null_mut();
    match c!(hipMemPoolCreate(&mut pool, &pool_properties())) {
        E::hipSuccess => c!(hipMemPoolDestroy(pool)),
        error => error,
    }
}

fn fork_without_join(scene: &Scene) -> E {
    ok!(hipStreamWaitEvent(scene.other, scene.inside, 0));
    c!(hipMemsetAsync(scene.block, 0, 8, scene.other))
}

fn branches_race_in_a_replay() -> Outcome {
    let (stream, a) = (stream(), malloc(16));
    let executable = instantiate(diamond(stream, a, a.wrapping_add(4)));
    assert_reports(&[]);
    ok!(hipGraphLaunch(executable, stream));
    assert_reports(&[ReportKind::Race]);
    clean()
}

fn a_replay_needs_its_memory() -> Outcome {
    let (stream, a) = (stream(), malloc(8));
    let executable = instantiate(capture(stream, || fill(a, 1, 8, stream)));
    ok!(hipFree(a));
    for _ in 0..2 {
        assert_eq!(
            c!(hipGraphLaunch(executable, stream)),
            E::hipErrorInvalidValue
        );
        assert_reports(&[ReportKind::UseAfterFree]);
        // Enough frees that the address can be handed out again.
        (0..1000).for_each(|_| ok!(hipFree(malloc(8))));
    }
    clean()
}
