//! A device that runs nothing, and checks with vector clocks that conflicting work is ordered.
//!
//! Only the streams have loom's locks, as HIP's have their own. The checker's state is in plain
//! cells, which add no synchronisation that could hide a missing one.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rocm_core::Result;

use crate::order::{self, Access, History, Mode, Open, Queue, Timeline, Uses};

/// The elements that work touches. The ordering sees one range for all three.
pub(crate) const EVEN: u8 = 0b01;
pub(crate) const ODD: u8 = 0b10;
pub(crate) const ALL: u8 = EVEN | ODD;

/// How many pieces of each stream's work come before some point.
type Clock = [u32; 3];

fn join(one: Clock, other: Clock) -> Clock {
    std::array::from_fn(|stream| one[stream].max(other[stream]))
}

/// Runs `program` with new streams and buffers under each interleaving.
pub(crate) fn check<const S: usize, const B: usize>(
    program: impl Fn([Arc<Stream>; S], [Arc<Buffer>; B]) + Send + Sync + 'static,
) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.check(move || {
        let host = Rc::<Cell<Clock>>::default();
        let stream = |index| {
            let (clock, host) = (loom::sync::Mutex::default(), Rc::clone(&host));
            Arc::new(Stream(Timeline::new(ModelQueue { index, clock, host })))
        };
        let buffer = |_| Buffer {
            history: History::new(Uses::default(), ()),
            log: RefCell::default(),
            host: Rc::clone(&host),
        };
        program(
            std::array::from_fn(stream),
            std::array::from_fn(buffer).map(Arc::new),
        );
    });
}

pub(crate) struct ModelQueue {
    index: usize,
    clock: loom::sync::Mutex<Clock>,
    /// The work that the host has waited for.
    host: Rc<Cell<Clock>>,
}

#[derive(Clone)]
pub(crate) struct Event {
    clock: Clock,
    host: Rc<Cell<Clock>>,
}

impl Queue for ModelQueue {
    type Event = Event;
    const KEPT_EVENTS: usize = 1;

    fn record(&self, _: Option<Event>) -> Result<Event> {
        let (clock, host) = (*self.clock.lock().unwrap(), Rc::clone(&self.host));
        Ok(Event { clock, host })
    }

    fn wait(&self, _: &Self, event: &Event) -> Result<()> {
        let mut clock = self.clock.lock().unwrap();
        *clock = join(*clock, event.clock);
        Ok(())
    }

    fn is_captured(&self) -> bool {
        false
    }
}

impl order::Event for Event {
    fn is_done(&self) -> Result<bool> {
        Ok(join(self.host.get(), self.clock) == self.host.get())
    }

    fn synchronize(&self) -> Result<()> {
        self.host.set(join(self.host.get(), self.clock));
        Ok(())
    }
}

#[derive(Debug)]
struct Work {
    stream: usize,
    count: u32,
    mode: Mode,
    elements: u8,
}

pub(crate) struct Buffer {
    history: History<ModelQueue, ()>,
    log: RefCell<Vec<Work>>,
    host: Rc<Cell<Clock>>,
}

impl Buffer {
    fn assert_follows_conflicts(&self, clock: Clock, mode: Mode, elements: u8) {
        let clock = join(clock, self.host.get());
        for earlier in self.log.borrow().iter() {
            let writes = mode == Mode::Write || earlier.mode == Mode::Write;
            assert!(
                !writes
                    || elements & earlier.elements == 0
                    || earlier.count <= clock[earlier.stream],
                "a {mode:?} at {clock:?} is not ordered after {earlier:?}"
            );
        }
    }

    pub(crate) fn capture(&self) {
        drop(self.history.lock_for_graph());
    }

    pub(crate) fn wait_on_host(&self) {
        let work = Vec::from_iter(self.history.lock().uses.unfinished());
        work.iter().for_each(|stamp| stamp.wait().unwrap());
        self.assert_follows_conflicts(Clock::default(), Mode::Write, ALL);
    }

    /// The same memory, as the allocator gives it to the next buffer.
    pub(crate) fn reuse(mut self) -> Self {
        let uses = std::mem::take(&mut self.history.get_mut().uses);
        let history = History::new(uses, ());
        Self { history, ..self }
    }
}

pub(crate) struct Stream(Arc<Timeline<ModelQueue>>);

impl Stream {
    /// The vendor's call.
    fn enqueue(&self, buffers: &[&Buffer], mode: Mode, elements: u8) {
        let stream = self.0.queue.index;
        let mut clock = self.0.queue.clock.lock().unwrap();
        clock[stream] += 1;
        for buffer in buffers {
            buffer.assert_follows_conflicts(*clock, mode, elements);
            buffer.log.borrow_mut().push(Work {
                stream,
                count: clock[stream],
                mode,
                elements,
            });
        }
    }

    fn open(&self, buffer: &Buffer, mode: Mode) -> Open<'_, ModelQueue> {
        let (mut open, access) = (Open::new(&self.0).unwrap(), Access::whole(mode));
        open.declare(&buffer.history, &access, |()| Ok(())).unwrap();
        open
    }

    pub(crate) fn run(&self, buffer: &Buffer, mode: Mode, elements: u8) {
        let _open = self.open(buffer, mode);
        self.enqueue(&[buffer], mode, elements);
    }

    /// A write, with the mistake that the ordering depends on not making.
    pub(crate) fn run_published_too_early(&self, buffer: &Buffer) {
        let open = self.open(buffer, Mode::Write);
        self.0.publish(open.ticket);
        self.enqueue(&[buffer], Mode::Write, ALL);
    }

    /// Replays a graph that writes `buffers`, with the steps of `Graph::replay`.
    pub(crate) fn replay(&self, buffers: &[&Buffer]) {
        loop {
            let (mut open, access) = (Open::new(&self.0).unwrap(), Access::whole(Mode::Write));
            let declare = |it: &&Buffer| {
                open.declare_replay(&it.history, &access, |()| Ok(()))
                    .unwrap()
            };
            let Some(conflict) = buffers.iter().find_map(declare) else {
                return self.enqueue(buffers, Mode::Write, ALL);
            };
            drop(open);
            conflict.await_published().unwrap();
        }
    }
}
