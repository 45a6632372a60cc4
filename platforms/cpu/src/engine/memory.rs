//! Allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::c_void;
use std::fmt;
use std::ptr::with_exposed_provenance_mut;

use super::clock::{Past, Point};
use super::history::History;
use super::schedule::{Action, run_until, wait_for};
use super::{Machine, Stream, current_device, current_pose, machine, new_id};
use crate::entry::Failure;
use crate::pose;
use crate::report::{ReportKind, report};

/// What new memory holds: NaN as any IEEE float, and -1 as an integer.
const POISON: u8 = 0xFF;
/// Only this much of an allocation is poisoned, so that a huge one takes no real memory.
const MAX_POISONED: usize = 256 << 20;
const ALIGNMENT: usize = 256;
/// Poisoned bytes after each allocation, which catch a kernel that writes a little too far.
const RED_ZONE: usize = 256;
/// How much pinned and managed memory there is.
const HOST_CAPACITY: usize = 4 << 30;
/// How much freed memory is held back, so that its addresses are recognised and not reused.
const QUARANTINE_BYTES: usize = 64 << 20;
const QUARANTINE_COUNT: usize = 256;

/// How memory was obtained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    /// From the stream-ordered pool with this identifier.
    Pool(usize),
    Managed,
    Pinned,
    /// The program's own memory, pinned in place.
    Registered,
}

impl Kind {
    /// Whether it lives on one device, out of the host's reach.
    pub(crate) fn is_on_device(self) -> bool {
        matches!(self, Self::Device | Self::Pool(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Live,
    /// Freed in stream order.
    FreedAfter(Point),
    Freed,
}

/// The facts about an allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub start: usize,
    pub bytes: usize,
    pub kind: Kind,
    pub device: usize,
}

pub(super) struct Allocation {
    block: Block,
    pub serial: usize,
    pub state: State,
    /// How many bytes new work may use. It is 0 while an allocator keeps the block for reuse.
    in_use: usize,
    /// Where the red zone begins.
    guarded: usize,
    /// For pool memory, the operation that makes it usable.
    pub ready: Option<Point>,
    pub history: History,
}

impl Allocation {
    pub(super) fn start(&self) -> usize {
        self.block.start
    }

    fn end(&self) -> usize {
        self.block.start + self.block.bytes
    }

    pub(super) fn is_live(&self) -> bool {
        self.state == State::Live
    }

    /// How many bytes are for work that is submitted now, or `None` if it is freed or dropped.
    pub(super) fn usable_bytes(&self) -> Option<usize> {
        (self.is_live() && self.in_use > 0).then_some(self.in_use)
    }

    /// How many bytes are for work that is running, which may be older than the last drop.
    pub(super) fn bytes_for_running_work(&self, machine: &Machine) -> Option<usize> {
        match self.state {
            State::Live => Some(self.block.bytes),
            State::FreedAfter(point) if !machine.has_run(point) => Some(self.block.bytes),
            State::FreedAfter(_) | State::Freed => None,
        }
    }

    fn holds(&self, address: usize) -> bool {
        let owned = self.block.kind != Kind::Registered;
        address < self.end() + if owned { RED_ZONE } else { 0 }
    }

    fn check_red_zone(&self) {
        let zone = with_exposed_provenance_mut::<[u8; RED_ZONE]>(self.block.start + self.guarded);
        // SAFETY: `guarded` is within the block, which is followed by `RED_ZONE` more bytes.
        if self.block.kind != Kind::Registered && unsafe { zone.read() } != [POISON; RED_ZONE] {
            let why = format_args!("something wrote past the end of {self}");
            report(ReportKind::OutOfRange, why);
        }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, bytes) = (self.block.start, self.guarded);
        let kind = match self.block.kind {
            Kind::Device => "device",
            Kind::Pool(_) => "pool",
            Kind::Managed => "managed",
            Kind::Pinned => "pinned",
            Kind::Registered => "registered",
        };
        let device = self.block.device;
        write!(
            f,
            "{bytes} bytes of {kind} memory at {start:#x} (device {device})"
        )
    }
}

#[derive(Default)]
pub(super) struct Memory {
    allocations: BTreeMap<usize, Allocation>,
    /// Live bytes on each device, and under `None` on the host.
    used: BTreeMap<Option<usize>, usize>,
    /// Pairs of a device and a peer whose memory it can reach.
    peers: BTreeSet<(usize, usize)>,
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
}

impl Memory {
    pub(super) fn find(&self, address: usize) -> Option<&Allocation> {
        let (_, allocation) = self.allocations.range(..=address).next_back()?;
        allocation.holds(address).then_some(allocation)
    }

    pub(super) fn find_mut(&mut self, address: usize) -> Option<&mut Allocation> {
        let (_, allocation) = self.allocations.range_mut(..=address).next_back()?;
        allocation.holds(address).then_some(allocation)
    }

    pub(super) fn live(&self) -> impl Iterator<Item = &Allocation> {
        self.allocations.values().filter(|a| a.is_live())
    }

    pub(super) fn reaches(&self, device: usize, allocation: &Allocation) -> bool {
        let owner = allocation.block.device;
        match allocation.block.kind {
            Kind::Device => owner == device || self.peers.contains(&(device, owner)),
            Kind::Pool(_) => owner == device,
            Kind::Managed | Kind::Pinned | Kind::Registered => true,
        }
    }

    fn used(&mut self, kind: Kind, device: usize) -> &mut usize {
        let place = kind.is_on_device().then_some(device);
        self.used.entry(place).or_default()
    }

    fn insert(&mut self, block: Block) -> &mut Allocation {
        let allocation = Allocation {
            block,
            serial: new_id(),
            state: State::Live,
            in_use: block.bytes,
            guarded: block.bytes,
            ready: None,
            history: History::default(),
        };
        self.allocations.entry(block.start).or_insert(allocation)
    }

    fn allocate(&mut self, kind: Kind, device: usize, bytes: usize) -> Option<&mut Allocation> {
        let capacity = match kind.is_on_device() {
            true => pose::devices()[device].memory,
            false => HOST_CAPACITY,
        };
        let used = self.used(kind, device);
        let layout = layout(bytes).filter(|_| bytes <= capacity - *used)?;
        // SAFETY: the layout is not empty, and both fills are within it.
        let start = unsafe {
            let start = std::ptr::NonNull::new(System.alloc(layout))?;
            start.write_bytes(POISON, bytes.min(MAX_POISONED));
            start.add(bytes).write_bytes(POISON, RED_ZONE);
            start.as_ptr().expose_provenance()
        };
        *used += bytes;
        Some(self.insert(Block {
            start,
            bytes,
            kind,
            device,
        }))
    }

    /// The live allocation that starts at `address`, if `fits` says the caller can free its kind.
    fn freeable(&self, address: usize, fits: fn(Kind) -> bool) -> Result<&Allocation, Failure> {
        match self.allocations.get(&address) {
            Some(found) if !found.is_live() => {
                let why = format_args!("{found} were freed before");
                report(ReportKind::DoubleFree, why);
            }
            Some(found) if fits(found.block.kind) => return Ok(found),
            Some(found) => report(ReportKind::Misuse, format_args!("it cannot free {found}")),
            None => {
                let why = format_args!("no allocation starts at {address:#x}");
                report(ReportKind::Misuse, why);
            }
        }
        Err(Failure::InvalidPointer)
    }
}

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.checked_add(RED_ZONE)?, ALIGNMENT).ok()
}

impl Machine {
    /// Marks a live allocation as freed, and releases the oldest ones that are.
    fn retire(&mut self, block: Block, state: State) {
        let memory = &mut self.memory;
        if block.kind == Kind::Registered {
            memory.allocations.remove(&block.start);
            return;
        }
        if let Some(allocation) = memory.allocations.get_mut(&block.start) {
            allocation.state = state;
            if let State::FreedAfter(point) = state {
                allocation.history.uses.include(point);
            }
            allocation.check_red_zone();
        }
        *memory.used(block.kind, block.device) -= block.bytes;
        memory.quarantine.push_back(block.start);
        memory.quarantined_bytes += block.bytes;
        while self.release_oldest().is_some() {}
    }

    fn release_oldest(&mut self) -> Option<()> {
        let memory = &self.memory;
        let count = memory.quarantine.len();
        if count <= 1 || (count <= QUARANTINE_COUNT && memory.quarantined_bytes <= QUARANTINE_BYTES)
        {
            return None;
        }
        let oldest = &memory.allocations[&memory.quarantine[0]];
        let (block, uses) = (oldest.block, oldest.history.uses.clone());
        let layout = layout(block.bytes).filter(|_| self.advance_all(&uses))?;
        self.memory.quarantine.pop_front();
        self.memory.quarantined_bytes -= block.bytes;
        self.memory.allocations.remove(&block.start);
        // SAFETY: `allocate` got it with this layout, and all work that uses it has run.
        unsafe { System.dealloc(with_exposed_provenance_mut(block.start), layout) };
        Some(())
    }
}

/// Allocates poisoned memory on, or for, the current device. No bytes give a null pointer.
pub(crate) fn allocate(kind: Kind, bytes: usize) -> Result<*mut c_void, Failure> {
    current_pose()?;
    if bytes == 0 {
        return Ok(std::ptr::null_mut());
    }
    let mut machine = machine();
    let allocation = machine.memory.allocate(kind, current_device(), bytes);
    let allocation = allocation.ok_or(Failure::OutOfMemory)?;
    Ok(with_exposed_provenance_mut(allocation.block.start))
}

/// Allocates memory from `pool` on `device`, for work that is ordered after this point of `stream`.
pub(crate) fn allocate_async(
    pool: usize,
    device: usize,
    bytes: usize,
    stream: Stream,
) -> Result<*mut c_void, Failure> {
    let mut machine = machine();
    let slot = machine.slot(stream)?;
    machine.forbid_capture_on(slot)?;
    machine.order_with_null_stream(slot)?;
    let ready = machine.push(slot, Action::Mark);
    let allocation = machine.memory.allocate(Kind::Pool(pool), device, bytes);
    let allocation = allocation.ok_or(Failure::OutOfMemory)?;
    allocation.ready = Some(ready);
    Ok(with_exposed_provenance_mut(allocation.block.start))
}

/// Notes that a buffer of `bytes` has taken the allocation at `start`, or with 0 that it has left.
///
/// As a free would, this runs the last buffer's work and checks its red zone, unless that work is
/// stuck. The next buffer then gets poison and a red zone of its own. Running the work early hides
/// no race, since races are found as work is submitted.
pub(crate) fn set_bytes_in_use(start: *mut c_void, bytes: usize) {
    let mut machine = machine();
    let uses = (machine.memory.find(start.addr())).map(|it| it.history.uses.clone());
    let is_idle = uses.is_some_and(|uses| machine.advance_all(&uses));
    let allocation = machine.memory.find_mut(start.addr());
    let Some(allocation) = allocation.filter(|it| it.is_live() && bytes <= it.block.bytes) else {
        return;
    };
    let is_new = std::mem::replace(&mut allocation.in_use, bytes) > 0;
    if !is_idle {
        if bytes > 0 {
            allocation.guarded = allocation.block.bytes;
        }
        return;
    }
    allocation.check_red_zone();
    let start = with_exposed_provenance_mut::<u8>(allocation.block.start);
    // SAFETY: the block is live and idle, and has at least `bytes`, and then a red zone.
    unsafe {
        start.write_bytes(POISON, if is_new { 0 } else { bytes.min(MAX_POISONED) });
        start.add(allocation.guarded).write_bytes(POISON, RED_ZONE);
        if bytes > 0 {
            allocation.guarded = bytes;
            start.add(bytes).write_bytes(POISON, RED_ZONE);
        }
    }
}

/// Pins the program's own memory, and says whether none of it was known before.
pub(crate) fn register(start: *mut c_void, bytes: usize) -> bool {
    let (start, mut machine) = (start.expose_provenance(), machine());
    let mut before_end = machine.memory.allocations.range(..start + bytes);
    let is_new = before_end.next_back().is_none_or(|(_, a)| a.end() <= start);
    if is_new {
        machine.memory.insert(Block {
            start,
            bytes,
            kind: Kind::Registered,
            device: current_device(),
        });
    }
    is_new
}

/// Frees memory of a kind that `fits`, after draining its device unless it is from a pool.
pub(crate) fn free(pointer: *mut c_void, fits: fn(Kind) -> bool) -> Result<Block, Failure> {
    let (address, mut machine) = (pointer.addr(), machine());
    let block = machine.memory.freeable(address, fits)?.block;
    if !matches!(block.kind, Kind::Pool(_)) {
        let tail = machine.device_tail(block.device);
        machine = wait_for(machine, &tail)?;
    }
    let (allocation, host) = (machine.memory.freeable(address, fits)?, &machine.host);
    if allocation.history.outlasts(Past { queue: host, host }) {
        let why = format_args!("queued work still needs {allocation}");
        report(ReportKind::FreedInUse, why);
        let uses = allocation.history.uses.clone();
        machine = run_until(machine, &uses)?;
        machine.memory.freeable(address, fits)?;
    }
    if matches!(block.kind, Kind::Pinned | Kind::Managed) {
        // SAFETY: the allocation is live, and the host's later reads of it should look wrong.
        unsafe { pointer.write_bytes(POISON, block.bytes.min(MAX_POISONED)) };
    }
    machine.retire(block, State::Freed);
    Ok(block)
}

/// Frees device memory at this point of `stream`, which every use must be ordered before.
pub(crate) fn free_async(pointer: *mut c_void, stream: Stream) -> Result<Block, Failure> {
    let mut machine = machine();
    let slot = machine.slot(stream)?;
    machine.forbid_capture_on(slot)?;
    machine.order_with_null_stream(slot)?;
    let allocation = machine
        .memory
        .freeable(pointer.addr(), Kind::is_on_device)?;
    let (queue, host) = (&machine.queues[slot].clock, &machine.host);
    let past = Past { queue, host };
    if allocation.history.outlasts(past) || allocation.ready.is_some_and(|at| !past.covers(at)) {
        let why = format_args!("work on another stream still needs {allocation}");
        report(ReportKind::FreedInUse, why);
    }
    let block = allocation.block;
    let point = machine.push(slot, Action::Mark);
    machine.retire(block, State::FreedAfter(point));
    Ok(block)
}

/// The allocation, live or lately freed, that `pointer` is in. Plain host memory has none.
pub(crate) fn find<T>(pointer: *const T) -> Option<Block> {
    let machine = machine();
    machine.memory.find(pointer.addr()).map(|found| found.block)
}

/// How many bytes are allocated on `device`.
pub(crate) fn used(device: usize) -> usize {
    *machine().memory.used(Kind::Device, device)
}

/// Lets `device` reach `peer`'s memory, and says whether that was a change.
pub(crate) fn enable_peer_access(device: usize, peer: usize) -> bool {
    machine().memory.peers.insert((device, peer))
}
