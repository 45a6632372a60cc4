//! Listening for events.

use std::time::Duration;

use amdsmi::{ErrorKind, EventKind, Gpu, Listener};
use rocm_cpu::amdsmi::send_event;
use testkit::{Outcome, Test, assert_error, tests};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        cpu_only(each_kind_arrives_if_asked_for),
        cpu_only(a_wait_lets_other_threads_read),
        cpu_only(there_is_one_listener_at_a_time),
        cpu_only(a_failed_start_leaves_nothing_open),
    ]
}

fn each_kind_arrives_if_asked_for() -> Outcome {
    let gpu = Gpu::at("02:00.0".parse()?)?;
    for (&kind, number) in EventKind::ALL.iter().zip(1..) {
        let mut listener = Listener::new(&[gpu, gpu], &[kind])?;
        assert!((1..=13).all(|sent| send_event(1, sent, "details") == (sent == number)));
        assert!(!send_event(0, number, "on another GPU"));
        let event = listener.wait(Duration::ZERO)?.ok_or("no event")?;
        assert_eq!(
            (event.gpu, event.kind, event.message.as_deref()),
            (gpu, kind, Some("details"))
        );
        assert_eq!(listener.wait(Duration::from_millis(1))?, None);
    }
    Ok(())
}

fn a_wait_lets_other_threads_read() -> Outcome {
    let gpus = Gpu::all()?;
    let mut listener = Listener::new(&gpus, EventKind::ALL)?;
    let waiter = std::thread::spawn(move || listener.wait(Duration::MAX));
    while rocm_cpu::calls("amdsmi_get_gpu_event_notification") == 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
    gpus[0].power()?;
    assert!(send_event(0, 3, ""));
    let event = waiter.join().unwrap()?;
    assert_eq!(event.map(|it| it.kind), Some(EventKind::BeforeReset));
    Ok(())
}

fn there_is_one_listener_at_a_time() -> Outcome {
    let gpus = Gpu::all()?;
    let first = Listener::new(&gpus[..1], EventKind::ALL)?;
    for _ in 0..2 {
        assert_error(
            Listener::new(&gpus[1..], EventKind::ALL),
            ErrorKind::Busy,
            &["drop it"],
        );
    }
    drop(first);
    assert!(!send_event(1, 1, ""));
    Listener::new(&gpus, EventKind::ALL)?;
    Ok(())
}

fn a_failed_start_leaves_nothing_open() -> Outcome {
    let gpus = Gpu::all()?;
    assert_error(
        Listener::new(&gpus, &[]),
        ErrorKind::InvalidArgument,
        &["kind"],
    );
    assert_error(
        Listener::new(&[], EventKind::ALL),
        ErrorKind::InvalidArgument,
        &["GPU"],
    );
    for function in [
        "amdsmi_init_gpu_event_notification",
        "amdsmi_set_gpu_event_notification_mask",
    ] {
        rocm_cpu::fail_call(function, 1, 2);
        let result = Listener::new(&gpus, EventKind::ALL);
        assert_error(
            result,
            ErrorKind::Unsupported,
            &["listening to GPU 0000:01:00.0"],
        );
        // The CPU device would report a queue that is opened twice.
        Listener::new(&gpus, EventKind::ALL)?;
    }
    Ok(())
}
