//! Random programs over several streams, threads and devices give the sequential result.
//!
//! Threads borrow matrices through locks, as a user's would, and apply each step to a copy on the
//! host under the same locks. That copy is the result of running the steps one after the other.

use std::sync::{Arc, Mutex, MutexGuard};

use ndarray::{Array2, s};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rocm::hip::{Device, Graph, Matrix, MemoryPool, Order, Stream};
use rocm::rocblas::Blas;
use rocm::{ErrorKind, Result};
use rocm_cpu::ReportKind;
use testkit::{CountingAllocator, Outcome};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(random_programs_give_the_sequential_result),
        isolated(so_do_programs_with_pitched_copies),
        cpu_only(without_ordering_the_device_reports_races),
        cpu_only(eight_threads_keep_memory_flat),
    ]
}

const SIDE: usize = 4;
const SLOTS: usize = 6;
const LANES: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Action {
    FillRows(usize),
    CopyRows(usize),
    CopyTransposed,
    Gemm { accumulate: bool },
    Kernel,
    Replace { pooled: bool, forget: bool },
    Check,
    CheckLater,
    Capture,
    Replay,
    ReplaceStream,
    WaitForNeighbour,
    Callback,
}

/// An action on a stream, from one matrix to another.
#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    lane: usize,
    from: usize,
    to: usize,
    value: f32,
}

fn steps(pitched: bool, may_forget: bool) -> impl Strategy<Value = Step> {
    let action = prop_oneof![
        3 => (0..SIDE - 1).prop_map(Action::FillRows),
        5 => (0..SIDE - 1).prop_map(Action::CopyRows),
        1 => Just(if pitched { Action::CopyTransposed } else { Action::Kernel }),
        4 => any::<bool>().prop_map(|accumulate| Action::Gemm { accumulate }),
        3 => Just(Action::Kernel),
        3 => any::<(bool, bool)>().prop_map(move |(pooled, forget)| {
            Action::Replace { pooled, forget: forget && may_forget }
        }),
        1 => Just(Action::Check),
        1 => Just(Action::CheckLater),
        2 => Just(Action::Capture),
        4 => Just(Action::Replay),
        1 => Just(Action::ReplaceStream),
        1 => Just(Action::WaitForNeighbour),
        1 => Just(Action::Callback),
    ];
    (action, 0..LANES, 0..SLOTS, 1..SLOTS, 1..100u8).prop_map(
        |(action, lane, from, apart, value)| Step {
            action,
            lane,
            from,
            to: (from + apart) % SLOTS,
            value: value.into(),
        },
    )
}

fn programs(pitched: bool) -> impl Strategy<Value = Vec<Vec<Step>>> {
    prop::collection::vec(prop::collection::vec(steps(pitched, true), 0..30), 1..4)
}

/// What a matrix should hold. A graph shares it, and so keeps it when the matrix is dropped.
type Model = Arc<Mutex<Array2<f32>>>;

struct Slot {
    matrix: Matrix<f32>,
    model: Model,
}

/// A captured `to += from`.
struct Recorded {
    graph: Graph,
    slots: (usize, usize),
    models: (Model, Model),
}

/// What a device's streams share.
struct Site {
    pool: MemoryPool,
    /// A permutation: products with it are exact in any order of summation.
    shift: Matrix<f32>,
}

struct World {
    sites: Vec<Site>,
    lanes: Vec<Mutex<Blas>>,
    slots: Vec<Mutex<Slot>>,
    recorded: Mutex<Option<Arc<Recorded>>>,
}

fn shift() -> Array2<f32> {
    Array2::from_shape_fn((SIDE, SIDE), |(i, j)| f32::from((i + 1) % SIDE == j))
}

fn add(stream: &Stream, from: &Matrix<f32>, to: &mut Matrix<f32>) -> Result<()> {
    stream.update(from, to, |from, to| from + to)
}

impl World {
    fn new() -> Result<Self> {
        let devices: Vec<Device> = Device::all()?.into_iter().take(2).collect();
        let mut world = Self {
            sites: vec![],
            lanes: vec![],
            slots: vec![],
            recorded: Mutex::default(),
        };
        for device in &devices {
            let shift = Matrix::upload(&device.new_stream()?, &shift())?;
            world.sites.push(Site {
                pool: MemoryPool::new(device)?,
                shift,
            });
        }
        // Most lanes and slots are on the first device, so that most steps are allowed.
        for lane in 0..LANES {
            let device = devices[usize::from(lane == LANES - 1) % devices.len()];
            world
                .lanes
                .push(Mutex::new(Blas::new(&device.new_stream()?)?));
        }
        for slot in 0..SLOTS {
            world.slots.push(Mutex::new(world.slot(
                &world.stream(slot % LANES),
                false,
                slot as f32,
            )?));
        }
        Ok(world)
    }

    fn stream(&self, lane: usize) -> Stream {
        self.lanes[lane].lock().unwrap().stream().clone()
    }

    fn slot(&self, stream: &Stream, pooled: bool, value: f32) -> Result<Slot> {
        let buffer = match pooled {
            true => self.sites[stream.device().ordinal()]
                .pool
                .full(stream, SIDE * SIDE, value)?,
            false => stream.full(SIDE * SIDE, value)?,
        };
        let model = Arc::new(Mutex::new(Array2::from_elem((SIDE, SIDE), value)));
        Ok(Slot {
            matrix: Matrix::new(buffer, [SIDE, SIDE], Order::RowMajor)?,
            model,
        })
    }

    fn borrow(&self, (from, to): (usize, usize)) -> (MutexGuard<'_, Slot>, MutexGuard<'_, Slot>) {
        let [low, high] = [from.min(to), from.max(to)].map(|slot| self.slots[slot].lock().unwrap());
        if from < to { (low, high) } else { (high, low) }
    }

    fn replay(&self, stream: &Stream) -> Result<()> {
        let Some(recorded) = self.recorded.lock().unwrap().clone() else {
            return Ok(());
        };
        let _turn = self.borrow(recorded.slots);
        recorded.graph.replay(stream)?;
        *recorded.models.1.lock().unwrap() += &*recorded.models.0.lock().unwrap();
        Ok(())
    }

    fn run(
        &self,
        Step {
            action,
            lane,
            from,
            to,
            value,
        }: Step,
    ) -> Result<()> {
        let stream = self.stream(lane);
        match action {
            Action::Replay => return self.replay(&stream),
            Action::WaitForNeighbour => {
                return stream.wait(&self.stream((lane + 1) % LANES).record()?);
            }
            Action::Callback => return stream.enqueue_callback(std::thread::yield_now),
            Action::ReplaceStream => {
                *self.lanes[lane].lock().unwrap() = Blas::new(&stream.device().new_stream()?)?;
                return Ok(());
            }
            _ => {}
        }
        let (source, mut target) = self.borrow((from, to));
        let input = source.model.lock().unwrap().clone();
        let model = Arc::clone(&target.model);
        let mut output = model.lock().unwrap();
        match action {
            Action::FillRows(row) => {
                stream.fill(target.matrix.slice_mut(row..row + 2, ..)?, value)?;
                output.slice_mut(s![row..row + 2, ..]).fill(value);
            }
            Action::CopyRows(row) => {
                stream.copy(
                    source.matrix.slice(..2, ..)?,
                    target.matrix.slice_mut(row..row + 2, ..)?,
                )?;
                output
                    .slice_mut(s![row..row + 2, ..])
                    .assign(&input.slice(s![..2, ..]));
            }
            Action::CopyTransposed => {
                stream.copy(source.matrix.t(), &mut target.matrix)?;
                output.assign(&input.t());
            }
            Action::Gemm { accumulate } => {
                let (blas, beta) = (self.lanes[lane].lock().unwrap(), f32::from(accumulate));
                let shifts = &self.sites[stream.device().ordinal()].shift;
                blas.gemm(1.0, &source.matrix, shifts, beta, &mut target.matrix)?;
                *output = input.dot(&shift()) + beta * &*output;
            }
            Action::Kernel => {
                add(&stream, &source.matrix, &mut target.matrix)?;
                *output += &input;
            }
            Action::Replace { pooled, forget } => {
                let old = std::mem::replace(&mut *target, self.slot(&stream, pooled, value)?);
                if forget {
                    std::mem::forget(old);
                }
            }
            Action::Capture => {
                let graph = stream.capture(|| add(&stream, &source.matrix, &mut target.matrix))?;
                let models = (Arc::clone(&source.model), Arc::clone(&model));
                *self.recorded.lock().unwrap() = Some(Arc::new(Recorded {
                    graph,
                    slots: (from, to),
                    models,
                }));
            }
            Action::CheckLater => {
                let pending = stream.download_async(&source.matrix);
                drop(output);
                drop((source, target));
                assert!(pollster::block_on(pending)?.iter().eq(&input));
            }
            _ => assert_eq!(source.matrix.download(&stream)?, input),
        }
        Ok(())
    }

    /// Runs each list of steps on a thread of its own, and checks every matrix.
    fn run_all(&self, threads: &[Vec<Step>]) -> Result<()> {
        let run = |&step| match self.run(step) {
            // Such a step must have had no effect, which the model assumes too.
            Err(error) if error.kind() == ErrorKind::WrongDevice && self.sites.len() > 1 => Ok(()),
            result => result,
        };
        std::thread::scope(|scope| {
            let spawned: Vec<_> = threads
                .iter()
                .map(|steps| scope.spawn(|| steps.iter().try_for_each(run)))
                .collect();
            spawned
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })?;
        (0..SLOTS).try_for_each(|from| {
            let (lane, to) = (from % LANES, (from + 1) % SLOTS);
            self.run(Step {
                action: Action::Check,
                lane,
                from,
                to,
                value: 0.0,
            })
        })
    }
}

fn check_programs(pitched: bool) -> Outcome {
    testkit::property(100, programs(pitched), |threads| {
        Ok(World::new()?.run_all(&threads)?)
    })
}

fn random_programs_give_the_sequential_result() -> Outcome {
    check_programs(false)
}

fn so_do_programs_with_pitched_copies() -> Outcome {
    check_programs(true)
}

fn without_ordering_the_device_reports_races() -> Outcome {
    let mut runner = TestRunner::deterministic();
    // Unordered programs give wrong results, and their assertions say so.
    std::panic::set_hook(Box::new(|_| ()));
    let mut raced = 0;
    for _ in 0..20 {
        let threads = programs(true).new_tree(&mut runner).unwrap().current();
        rocm_cpu::ignore_waits(true);
        let world = World::new()?;
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| world.run_all(&threads)));
        drop(world);
        raced += usize::from(
            rocm_cpu::take_reports()
                .iter()
                .any(|report| report.kind() == ReportKind::Race),
        );
    }
    drop(std::panic::take_hook());
    assert!(raced >= 15, "only {raced} of 20 programs raced");
    Ok(())
}

/// One world runs `ROCM_RS_TEST_STEPS` steps, or else 20,000.
fn eight_threads_keep_memory_flat() -> Outcome {
    const THREADS: usize = 8;
    const ROUNDS: usize = 10;
    /// Bytes on the heap, and live vendor objects, however many steps have run. Most objects are
    /// the recent events of streams, which a pool's spare blocks keep.
    const BOUNDS: (usize, usize) = (2 << 20, 800);

    let total = std::env::var("ROCM_RS_TEST_STEPS").map_or(Ok(20_000), |text| text.parse())?;
    let each = usize::div_ceil(total, ROUNDS * THREADS);
    let (world, mut runner) = (World::new()?, TestRunner::deterministic());
    // The CPU device poisons each new handle's workspace, which is slow.
    let is_quick = |step: &Step| !matches!(step.action, Action::ReplaceStream) || step.value < 3.0;
    let strategy = steps(true, false);
    let mut steps = std::iter::repeat_with(|| strategy.new_tree(&mut runner).unwrap().current())
        .filter(is_quick);
    for round in 1..=ROUNDS {
        world.run_all(&[(); THREADS].map(|()| steps.by_ref().take(each).collect()))?;
        Device::all()?.iter().try_for_each(Device::synchronize)?;
        let (bytes, objects) = (CountingAllocator::live_bytes(), rocm_cpu::leaks().len());
        println!(
            "{bytes} bytes and {objects} objects after {} steps",
            round * THREADS * each
        );
        assert!(bytes < BOUNDS.0 && objects < BOUNDS.1);
    }
    Ok(())
}
