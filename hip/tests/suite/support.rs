//! What the tests share.

use std::sync::mpsc;
use std::time::Duration;

use hip::{Device, Result, Stream};
use testkit::Failure;

pub(crate) fn stream() -> Result<Stream> {
    Device::best()?.new_stream()
}

pub(crate) fn streams<const N: usize>() -> Result<[Stream; N]> {
    let streams = (0..N).map(|_| stream()).collect::<Result<Vec<_>>>()?;
    Ok(streams.try_into().expect("N streams were made"))
}

pub(crate) fn two_devices() -> Result<[Device; 2], Failure> {
    match Device::all()?[..] {
        [first, second, ..] => Ok([first, second]),
        _ => testkit::skip("there is only one device"),
    }
}

/// The event calls that the CPU device has seen.
pub(crate) fn event_calls() -> u64 {
    let names = [
        "CreateWithFlags",
        "Record",
        "Query",
        "Synchronize",
        "Destroy",
    ];
    let events: u64 = names
        .iter()
        .map(|name| rocm_cpu::calls(&format!("hipEvent{name}")))
        .sum();
    events + rocm_cpu::calls("hipStreamWaitEvent")
}

/// Holds a stream up, as a collective does while it waits for another rank.
pub(crate) struct Gate {
    open: mpsc::Sender<()>,
    timed_out: mpsc::Receiver<bool>,
}

impl Gate {
    pub(crate) fn close(stream: &Stream) -> Result<Self> {
        let ((open, opened), (report, timed_out)) = (mpsc::channel(), mpsc::channel());
        stream.enqueue_callback(move || {
            let _ = report.send(opened.recv_timeout(Duration::from_secs(20)).is_err());
        })?;
        Ok(Self { open, timed_out })
    }

    /// Lets the stream go on. It panics if something had waited for the closed gate.
    pub(crate) fn open(self) {
        let _ = self.open.send(());
        assert_eq!(
            self.timed_out.recv(),
            Ok(false),
            "something waited behind the gate"
        );
    }
}

/// Stops the next call of a C function on the CPU device at its start, until it is resumed.
pub(crate) struct Breakpoint {
    reached: mpsc::Receiver<()>,
    resume: mpsc::Sender<()>,
}

impl Breakpoint {
    pub(crate) fn at(function: &str) -> Self {
        let ((announce, reached), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let once = std::sync::Mutex::new(Some((announce, resumed)));
        rocm_cpu::on_call(function, move || {
            let first = once.lock().unwrap().take();
            if let Some((announce, resumed)) = first {
                announce.send(()).unwrap();
                let _ = resumed.recv();
            }
        });
        Self { reached, resume }
    }

    pub(crate) fn wait(&self) {
        self.reached
            .recv_timeout(Duration::from_secs(60))
            .expect("the call is reached");
    }

    pub(crate) fn resume(self) {
        self.resume.send(()).unwrap();
    }
}
