//! Running a grid.
//!
//! A fibre runs a block's threads one after another until one has to wait for others, and then a
//! new fibre goes on with the rest. So a kernel that never waits needs just one.

use std::ffi::c_void;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::library::{Library, RED_ZONE};
use crate::lock;

/// Twice what a thread of an AMD GPU can have.
const STACK_SIZE: usize = 256 << 10;
/// What shared memory holds when a block starts.
const POISON: u8 = 0xFF;

static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

// These three types are also declared in `runtime.h`.

#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "the kernel makes the values")]
enum Scope {
    Wave,
    Block,
    Grid,
    Trap,
}

/// The lanes that reached a barrier, and their values: one for each lane, or a block's sum.
#[repr(C)]
struct Rendezvous {
    lanes: u64,
    values: [u64; 64],
}

#[repr(C)]
pub(super) struct State {
    thread: [u32; 3],
    block: [u32; 3],
    block_size: [u32; 3],
    grid_size: [u32; 3],
    /// How many of the block's threads have started.
    started: u32,
    fibre: *const Parking,
    wait: unsafe extern "C" fn(*const Parking, Scope, u32, u64, u64) -> *const Rendezvous,
}

/// What a thread waits for.
#[derive(Clone, Copy)]
struct Wait {
    scope: Scope,
    line: u32,
    mask: u64,
    value: u64,
}

type Parking = Yielder<*const Rendezvous, Wait>;

unsafe extern "C" fn wait(
    fibre: *const Parking,
    scope: Scope,
    line: u32,
    mask: u64,
    value: u64,
) -> *const Rendezvous {
    // SAFETY: the kernel passes the yielder of the fibre that it runs on.
    unsafe { &*fibre }.suspend(Wait {
        scope,
        line,
        mask,
        value,
    })
}

/// A coroutine that gives its stack back.
struct Fibre(Option<Coroutine<*const Rendezvous, Wait, (), DefaultStack>>);

impl Drop for Fibre {
    fn drop(&mut self) {
        if let Some(mut coroutine) = self.0.take() {
            // SAFETY: nothing on its stack has a destructor that matters.
            unsafe { coroutine.force_reset() };
            lock(&SPARE_STACKS).push(coroutine.into_stack());
        }
    }
}

/// A block's waiting threads, by rank. The others have finished.
type Parked = Vec<Option<(Fibre, Wait)>>;

/// Why a grid did not finish well.
pub(super) enum Problem {
    Trapped,
    NoStack,
    /// A launch that is not cooperative waited for its whole grid.
    GridWait,
    SharedOverrun,
}

/// The shape of a launch.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
    pub cooperative: bool,
}

/// One run of a kernel.
pub(super) struct Run<'a> {
    pub library: &'a Library,
    pub kernel: usize,
    pub arguments: &'a [*const c_void],
    pub shape: Shape,
    pub wave_size: usize,
}

impl Run<'_> {
    /// Runs the grid.
    ///
    /// # Safety
    /// The kernel is sound with these arguments, and nothing else of its library is running.
    pub(super) unsafe fn finish(&self) -> Result<(), Problem> {
        let [width, height, depth] = self.shape.grid;
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
        let blocks = rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z]));
        let dynamic = self.shape.dynamic_shared;
        let shared = self.library.shared_memory(dynamic + RED_ZONE);
        let state = self.library.state();
        let mut waiting = std::collections::VecDeque::new();
        // SAFETY: by the caller's promise the state and the shared memory are ours, and no
        // reference to them lives while a fibre runs.
        unsafe {
            let save = || shared.map(|memory| (*memory).to_vec());
            let advance = |block, mut parked: Parked| {
                self.run_block(&mut parked)?;
                if (&*shared[1])[dynamic..] != [POISON; RED_ZONE] {
                    return Err(Problem::SharedOverrun);
                }
                match parked.iter().any(Option::is_some) {
                    true if !self.shape.cooperative => Err(Problem::GridWait),
                    unfinished => Ok(unfinished.then(|| (block, parked, save()))),
                }
            };
            for block in blocks {
                shared.iter().for_each(|&memory| (*memory).fill(POISON));
                waiting.extend(advance(block, self.start(block, state)?)?);
            }
            // Every block in the queue has reached the barrier that its front waits at.
            while let Some((block, mut parked, saved)) = waiting.pop_front() {
                for (memory, saved) in shared.into_iter().zip(saved) {
                    (*memory).copy_from_slice(&saved);
                }
                (*state).block = block;
                release_all(&mut parked, Scope::Grid)?;
                waiting.extend(advance(block, parked)?);
            }
        }
        Ok(())
    }

    /// Runs each of a block's threads until it ends or waits.
    ///
    /// # Safety
    /// As for [`Self::finish`], and `state` is the library's.
    unsafe fn start(&self, block: [u32; 3], state: *mut State) -> Result<Parked, Problem> {
        let (run, arguments) = (self.library.runner(self.kernel), self.arguments.as_ptr());
        let threads = self.shape.block.into_iter().product();
        let mut parked = Parked::new();
        // SAFETY: the caller's promise. The arguments outlive the fibres.
        unsafe {
            state.write(State {
                thread: [0; 3],
                block,
                block_size: self.shape.block,
                grid_size: self.shape.grid,
                started: 0,
                fibre: std::ptr::null(),
                wait,
            });
            let started = || (*state).started;
            while started() < threads {
                let stack = lock(&SPARE_STACKS).pop();
                let stack = stack.or_else(|| DefaultStack::new(STACK_SIZE).ok());
                let body = move |parking: &Parking, _| {
                    (*state).fibre = parking;
                    run(arguments);
                };
                let fibre = Coroutine::with_stack(stack.ok_or(Problem::NoStack)?, body);
                if let Some(thread) = resume(Fibre(Some(fibre)), std::ptr::null())? {
                    parked.resize_with(started() as usize - 1, || None);
                    parked.push(Some(thread));
                }
            }
        }
        Ok(parked)
    }

    /// Runs a block until its threads have ended or wait for the grid.
    fn run_block(&self, parked: &mut Parked) -> Result<(), Problem> {
        loop {
            for wave in parked.chunks_mut(self.wave_size) {
                while let Some(lanes) = next_to_release(wave) {
                    let mut values = [0; 64];
                    for (lane, wait) in waits(wave).filter(|(lane, _)| lanes >> lane & 1 == 1) {
                        values[lane] = wait.value;
                    }
                    release(wave, &Rendezvous { lanes, values }, |lane, _| {
                        lanes >> lane & 1 == 1
                    })?;
                }
            }
            if !waits(parked).any(|(_, wait)| wait.scope == Scope::Block) {
                return Ok(());
            }
            release_all(parked, Scope::Block)?;
        }
    }
}

fn waits(threads: &[Option<(Fibre, Wait)>]) -> impl Iterator<Item = (usize, Wait)> {
    let threads = threads.iter().enumerate();
    threads.filter_map(|(index, thread)| Some((index, thread.as_ref()?.1)))
}

/// The lanes of `wave` to release next: a group that has all of its mask, or else, where lanes have
/// diverged, the group that is earliest in the source.
fn next_to_release(wave: &[Option<(Fibre, Wait)>]) -> Option<u64> {
    let (mut live, mut groups) = (0, Vec::<(u32, u64, u64)>::new());
    for (lane, wait) in waits(wave) {
        live |= 1 << lane;
        if wait.scope == Scope::Wave {
            let same = |group: &&mut (_, _, _)| (group.0, group.1) == (wait.line, wait.mask);
            match groups.iter_mut().find(same) {
                Some((_, _, lanes)) => *lanes |= 1 << lane,
                None => groups.push((wait.line, wait.mask, 1 << lane)),
            }
        }
    }
    let order = |&(line, mask, lanes): &(u32, u64, u64)| (mask & live & !lanes != 0, line);
    Some(groups.into_iter().min_by_key(order)?.2)
}

/// Lets the threads that wait in `scope` go on, and tells them the sum of their values.
fn release_all(parked: &mut Parked, scope: Scope) -> Result<(), Problem> {
    let values = [waits(parked).map(|(_, wait)| wait.value).sum(); 64];
    let rendezvous = Rendezvous { lanes: 0, values };
    release(parked, &rendezvous, |_, wait| wait.scope == scope)
}

fn release(
    threads: &mut [Option<(Fibre, Wait)>],
    rendezvous: &Rendezvous,
    chosen: impl Fn(usize, Wait) -> bool,
) -> Result<(), Problem> {
    for (index, thread) in threads.iter_mut().enumerate() {
        if let Some((fibre, _)) = thread.take_if(|(_, wait)| chosen(index, *wait)) {
            *thread = resume(fibre, rendezvous)?;
        }
    }
    Ok(())
}

/// Runs `fibre` until it ends or waits. It reads `rendezvous` before it does either.
fn resume(
    mut fibre: Fibre,
    rendezvous: *const Rendezvous,
) -> Result<Option<(Fibre, Wait)>, Problem> {
    match fibre
        .0
        .as_mut()
        .map(|coroutine| coroutine.resume(rendezvous))
    {
        Some(CoroutineResult::Yield(wait)) if wait.scope == Scope::Trap => Err(Problem::Trapped),
        Some(CoroutineResult::Yield(wait)) => Ok(Some((fibre, wait))),
        _ => Ok(None),
    }
}
