//! A user's code that this crate runs, and that calls back into it.

use std::cell::RefCell;
use std::sync::{Barrier, mpsc};
use std::thread;

use hip::interop::{DeferFrees, Resource};
use hip::{Capture, ErrorKind, Matrix, Stream};
use testkit::{Outcome, assert_error};

use crate::support::{stream, streams};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(a_constructor_cannot_capture),
        isolated(a_destructor_does_not_wait_for_itself),
        isolated(a_destructors_panic_reaches_nobody),
        an_element_cannot_put_host_memory_in_a_graph,
        a_capture_takes_one_submission_at_a_time,
        isolated(an_open_submission_is_not_awaited_by_its_thread),
        isolated(locks_in_opposite_orders_fail_once),
        isolated(a_capture_ends_with_its_thread),
    ]
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn a_constructor_cannot_capture() -> Outcome {
    let stream = stream()?;
    let made = Resource::create(&stream.device(), "a plan", || stream.capture(|| Ok(())));
    assert_error(made, ErrorKind::Busy, &["capture", "makes or frees"]);
    Ok(stream.capture(|| Ok(())).map(drop)?)
}

fn a_destructor_does_not_wait_for_itself() -> Outcome {
    let (stream, (sender, received)) = (stream()?, mpsc::channel());
    let device = stream.device();
    let reenter = OnDrop(move || {
        drop(DeferFrees::begin());
        let attempts = [
            stream.capture(|| Ok(())).map(drop),
            stream.enqueue_callback(|| ()),
        ];
        sender.send(attempts).unwrap();
    });
    drop(Resource::new(&device, reenter));
    for attempt in received.try_recv()? {
        assert_error(attempt, ErrorKind::Busy, &["makes or frees"]);
    }
    Ok(())
}

fn a_destructors_panic_reaches_nobody() -> Outcome {
    let (stream, (sender, received)) = (stream()?, mpsc::channel());
    let deferring = DeferFrees::begin();
    let panics = OnDrop(|| std::panic::resume_unwind(Box::new(())));
    drop(Resource::new(&stream.device(), panics));
    drop(Resource::new(
        &stream.device(),
        OnDrop(move || sender.send(()).unwrap()),
    ));
    drop(deferring);
    stream.synchronize()?;
    Ok(received.try_recv()?)
}

/// An upload to a transposed view reorders its values first, in memory that it frees on return.
fn an_element_cannot_put_host_memory_in_a_graph() -> Outcome {
    thread_local! {
        static TRAP: RefCell<Option<Stream>> = const { RefCell::new(None) };
        static OPEN: RefCell<Option<Capture>> = const { RefCell::new(None) };
    }

    #[derive(Clone, Copy)]
    #[repr(transparent)]
    struct Sly(u8);

    // SAFETY: it is a byte.
    unsafe impl bytemuck::Pod for Sly {}
    // SAFETY: it is a byte.
    unsafe impl bytemuck::Zeroable for Sly {
        fn zeroed() -> Self {
            OPEN.set(TRAP.take().map(|stream| Capture::begin(&stream).unwrap()));
            Self(0)
        }
    }

    let stream = stream()?;
    let mut matrix = Matrix::<Sly>::zeros(&stream, 2, 2)?;
    TRAP.set(Some(stream.clone()));
    let uploaded = stream.upload_into(&[Sly(1); 4], matrix.t_mut());
    let graph = OPEN.take().ok_or("the upload made no element")?.end()?;
    assert_error(uploaded, ErrorKind::Capture, &["host memory"]);
    assert_eq!(graph.node_count()?, 0);
    Ok(())
}

/// Two at once would share a ticket, and other streams would miss the work in between.
fn a_capture_takes_one_submission_at_a_time() -> Outcome {
    let stream = stream()?;
    let mut x = stream.zeros::<u8>(1)?;
    let graph = stream.capture(|| {
        let open = stream.submit()?;
        assert_error(stream.fill(&mut x, 1), ErrorKind::Busy, &["submission"]);
        drop(open);
        stream.fill(&mut x, 2)
    })?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [2]);
    Ok(())
}

fn an_open_submission_is_not_awaited_by_its_thread() -> Outcome {
    let [stream, other] = streams()?;
    let (mut x, mut y) = (stream.zeros::<u8>(1)?, stream.zeros::<u8>(1)?);
    let graph = stream.capture(|| stream.fill(&mut x, 1))?;
    let (resource, event) = (Resource::new(&stream.device(), ()), other.record()?);
    let mut open = stream.submit()?;
    open.read(&x)?;
    open.uses(&resource)?;
    for attempt in [
        stream.submit().map(drop),
        stream.fill(&mut y, 1),
        stream.wait(&event),
        stream.enqueue_callback(|| ()),
        graph.replay(&stream),
        graph.replay(&other),
        resource.wait(),
    ] {
        assert_error(attempt, ErrorKind::Busy, &["this thread", "the stream"]);
    }
    drop(open);
    graph.replay(&other)?;
    assert_eq!(stream.download(&x)?, [1]);
    Ok(())
}

fn locks_in_opposite_orders_fail_once() -> Outcome {
    let ([a, b], both_hold_one) = (streams()?, Barrier::new(2));
    let take = |first: &Stream, second: &Stream| {
        let _open = first.submit()?;
        both_hold_one.wait();
        second.submit().map(drop)
    };
    let (here, there) = thread::scope(|scope| {
        let there = scope.spawn(|| take(&b, &a));
        (take(&a, &b), there.join().unwrap())
    });
    assert_ne!(here.is_ok(), there.is_ok());
    assert_error(here.and(there), ErrorKind::Busy, &["waits for this one"]);
    Ok(())
}

/// The variable is used before HIP is, and so destroyed after HIP's own thread-local state.
fn a_capture_ends_with_its_thread() -> Outcome {
    thread_local!(static KEPT: RefCell<Option<Capture>> = const { RefCell::new(None) });
    let stream = stream()?;
    for dispose in [|capture| KEPT.set(Some(capture)), std::mem::forget] {
        let mut x = stream.upload(&[1u8])?;
        thread::scope(|scope| {
            let capture = || {
                KEPT.set(None);
                dispose(Capture::begin(&stream)?);
                stream.fill(&mut x, 2)
            };
            scope.spawn(capture).join().unwrap()
        })?;
        stream.device().synchronize()?;
        assert_eq!(stream.download(&x)?, [1]);
    }
    Ok(())
}
