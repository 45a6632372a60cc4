//! The property tests that every routine gets: its values, its graph, and wrong shapes.
//!
//! A routine's test makes operands from a [`Trial`], makes its call through [`Trial::run`], and
//! checks its outputs against the reference.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};

use hip::{ErrorKind, Order};
use proptest::prelude::*;
use rocblas::{Blas, Side};
use rocm_reference::blas::Triangle;
use rocm_reference::strategy::extent;
use testkit::{Outcome, Test, assert_error, property, under_runner};

/// A routine's test for one type. It gives `None` if the call was rightly refused.
#[derive(Clone)]
pub(crate) struct Routine {
    pub(crate) level: u8,
    pub(crate) name: String,
    pub(crate) test: fn(&Trial<'_>) -> Option<()>,
}

/// Lists the tests of a level, as in `gemv: (f32) (f16, f32);`.
macro_rules! routines {
    ($level:literal; $($($function:ident)*: $types:tt;)*) => {
        pub(crate) fn routines() -> Vec<$crate::trial::Routine> {
            [$($(routines!(@each $level $function $types)),*),*].concat()
        }
    };
    (@each $level:literal $function:ident real) => { routines!(@each $level $function [(f32) (f64)]) };
    (@each $level:literal $function:ident field) => {
        routines!(@each $level $function [(f32) (f64) (c32) (c64)])
    };
    (@each $level:literal $function:ident [$(($($type:ident),*))*]) => {
        vec![$($crate::trial::Routine {
            level: $level,
            name: format!("{}::{}", stringify!($function), [$(stringify!($type)),*].join("_")),
            test: $function::<$($type),*>,
        }),*]
    };
}
pub(crate) use routines;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    One,
    Strided,
    Reversed,
    List,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Direct,
    Graph,
    /// The size that is asked for after this many others is one too large.
    Mismatch(usize),
}

pub(crate) struct Trial<'a> {
    pub(crate) blas: &'a Blas,
    pub(crate) form: Form,
    pub(crate) count: usize,
    /// Whether factors are on the device.
    pub(crate) on_device: bool,
    /// The true m, n and k. Where operands must agree on one, each takes it from its method.
    pub(crate) sizes: [usize; 3],
    mode: Mode,
    seed: Cell<u64>,
    asked: Cell<usize>,
}

impl Trial<'_> {
    pub(crate) fn seed(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.seed.get().hash(&mut hasher);
        self.seed.replace(hasher.finish())
    }

    pub(crate) fn below(&self, limit: usize) -> usize {
        self.seed() as usize % limit
    }

    pub(crate) fn coin(&self) -> bool {
        self.below(2) == 0
    }

    pub(crate) fn order(&self) -> Order {
        [Order::RowMajor, Order::ColumnMajor][self.below(2)]
    }

    /// `order` if it is `fixed`, and otherwise either.
    pub(crate) fn order_unless(&self, fixed: bool, order: Order) -> Order {
        if fixed { order } else { self.order() }
    }

    pub(crate) fn half(&self) -> Triangle {
        [Triangle::Upper, Triangle::Lower][self.below(2)]
    }

    pub(crate) fn side(&self) -> Side {
        [Side::Left, Side::Right][self.below(2)]
    }

    /// A size that the routine has to check.
    pub(crate) fn size(&self, size: usize) -> usize {
        let asked = self.asked.replace(self.asked.get() + 1);
        size + usize::from(self.mode == Mode::Mismatch(asked))
    }

    pub(crate) fn m(&self) -> usize {
        self.size(self.sizes[0])
    }

    pub(crate) fn n(&self) -> usize {
        self.size(self.sizes[1])
    }

    pub(crate) fn k(&self) -> usize {
        self.size(self.sizes[2])
    }

    /// Whether a routine can be asked for its result on the host.
    pub(crate) fn can_wait(&self) -> bool {
        self.form == Form::One && self.mode == Mode::Direct
    }

    pub(crate) fn run(&self, call: &mut dyn FnMut(&Blas) -> hip::Result<()>) -> Option<()> {
        let stream = self.blas.stream();
        match self.mode {
            Mode::Mismatch(index) if index < self.asked.get() => {
                let before = rocm_cpu::thread_calls();
                assert_error(call(self.blas), ErrorKind::ShapeMismatch, &[]);
                assert_eq!(rocm_cpu::thread_calls(), before, "a C function was called");
                return None;
            }
            Mode::Graph => {
                let graph = stream.capture(|| call(self.blas)).unwrap();
                graph.replay(stream).unwrap();
            }
            _ => call(self.blas).unwrap(),
        }
        Some(())
    }
}

/// Checks `check` on trials of a routine, whose sizes and count are at least `least`.
fn trials(
    blas: &Blas,
    routine: &Routine,
    (cases, least): (u32, usize),
    check: impl Fn(Trial<'_>),
) -> Outcome {
    let most = match (under_runner(), routine.level) {
        (_, 1) => 300,
        (false, 2) => 40,
        _ => 18,
    };
    let size = move || extent(most).prop_map(move |size| size.max(least));
    let cases_of = (any::<u64>(), [size(), size(), size()]);
    property(cases, cases_of, |(seed, sizes)| {
        // Each test has other cases, which matters where few are run.
        let mut hasher = DefaultHasher::new();
        (seed, &routine.name, least).hash(&mut hasher);
        let mut trial = Trial {
            blas,
            form: Form::One,
            count: 1,
            on_device: false,
            sizes,
            mode: Mode::Direct,
            seed: hasher.finish().into(),
            asked: 0.into(),
        };
        let (shift, form) = (trial.below(3), trial.below(6));
        trial.sizes.rotate_left(shift);
        if trial.below(10) == 0 {
            trial.sizes[trial.below(3)] = least;
        }
        trial.on_device = trial.below(3) == 0;
        if let Some(&form) = [Form::Strided, Form::Strided, Form::List, Form::Reversed].get(form) {
            (trial.form, trial.count) = (form, [0, 1, 2, 2, 2, 3, 3, 3][trial.below(8)].max(least));
        }
        check(trial);
        Ok(())
    })
}

fn values(routine: &Routine) -> Outcome {
    trials(&crate::start()?.1, routine, (48, 0), |mut trial| {
        if routine.level == 3 && matches!(trial.form, Form::List | Form::Reversed) {
            trial.form = Form::Strided;
        }
        (routine.test)(&trial).unwrap()
    })
}

/// Level 3 has other kernels for the batches that it gets as a list of addresses.
fn lists(routine: &Routine) -> Outcome {
    trials(&crate::start()?.1, routine, (16, 0), |mut trial| {
        trial.form = [Form::List, Form::Reversed][trial.below(2)];
        trial.count = [0, 1, 2, 2, 2, 3, 3, 3][trial.below(8)];
        (routine.test)(&trial).unwrap()
    })
}

fn graph(routine: &Routine) -> Outcome {
    trials(&crate::start()?.1, routine, (8, 1), |mut trial| {
        trial.mode = Mode::Graph;
        trial.on_device &= routine.level < 3;
        (routine.test)(&trial).unwrap();
    })
}

/// Makes each size of each routine wrong, one at a time.
fn mismatches(routines: &[Routine]) -> Outcome {
    let (_, blas) = crate::start()?;
    for routine in routines {
        let refused = Cell::new(0);
        trials(&blas, routine, (4, 1), |mut trial| {
            let seed = trial.seed.get();
            trial.on_device = true;
            for index in 0.. {
                (trial.mode, trial.seed, trial.asked) =
                    (Mode::Mismatch(index), seed.into(), 0.into());
                match (routine.test)(&trial) {
                    None => refused.set(refused.get() + 1),
                    Some(()) => break,
                }
            }
        })
        .map_err(|failure| format!("{}: {failure:?}", routine.name))?;
        assert!(
            refused.get() >= 4,
            "{} has no size to get wrong",
            routine.name
        );
    }
    Ok(())
}

pub(crate) fn tests(routines: Vec<Routine>) -> Vec<Test> {
    let mut tests = Vec::new();
    for (kind, test) in [
        ("values", values as fn(&Routine) -> Outcome),
        ("lists", lists),
        ("graph", graph),
    ] {
        let chosen = routines
            .iter()
            .filter(|it| kind != "lists" || it.level == 3);
        tests.extend(chosen.cloned().map(|routine| {
            let name = format!("{kind}::level{}::{}", routine.level, routine.name);
            Test::new(name, move || test(&routine))
        }));
    }
    tests.push(
        Test::new("mismatched_shapes_reach_no_vendor", move || {
            mismatches(&routines)
        })
        .cpu_only(),
    );
    tests
}
