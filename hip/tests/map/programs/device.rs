//! Recording a program in the kernel language.

use hip::map::{ArgMax, Expr, Fold, List, Max, Row, Sink, Table, Window, index, range, repeat};

use super::syntax::{Block, Collective, Effect, Place, SPREAD, Step, Turns};
use crate::expressions::Subject;
use crate::support::{BOUNDARIES, with_integer};

type Int = Expr<i32>;

pub(super) type Sinks = (
    Sink<i64, 3>,
    Sink<i16, 3>,
    Sink<f32, 3>,
    Sink<f64, 3>,
    Sink<i32, 3>,
    List<i32>,
);

/// What the closure gets.
pub(super) type Given = (Int, Int, Window<i32, 3>, Table<i32, 3>, Sinks);

pub(super) fn record(program: &Block, row: Option<&Row>, given: Given) -> Int {
    let (a, b, window, table, sinks) = given;
    let recorder = Recorder {
        row,
        window,
        table,
        sinks,
    };
    recorder.block(program, vec![a, b, index(2).cast()]).0
}

/// Most are below their axis's length, and the others of any size and sign.
fn coordinates(Place(values, _): Place, stack: &[Int], shape: [Expr<usize>; 3]) -> [Int; 3] {
    [0, 1, 2].map(|axis| {
        let bits = (stack[values[axis]] + axis as i32) * SPREAD;
        let inside = (((bits >> 8) & 0xFFF) * shape[axis].cast::<i32>()) >> 12;
        (bits >> 29).eq(1).select((bits << 3) >> bits, inside)
    })
}

/// Evaluates `$body` with `$index` as a tuple of three integer types.
macro_rules! at {
    ($place:expr, $stack:expr, $shape:expr, $index:ident => $body:expr) => {{
        let [i, j, k] = coordinates($place, $stack, $shape);
        with_integer!($place.1, I => {
            let $index = (i.cast::<u16>(), j, k.cast::<I>());
            $body
        })
    }};
}

struct Recorder<'a> {
    row: Option<&'a Row>,
    window: Window<i32, 3>,
    table: Table<i32, 3>,
    sinks: Sinks,
}

impl Recorder<'_> {
    /// The checksum and the last value.
    fn block(&self, block: &Block, mut stack: Vec<Int>) -> (Int, Int) {
        let (mut checksum, spread) = (Expr::zero(), Expr::from(SPREAD));
        for step in block {
            let value = self.step(step, &stack);
            checksum = checksum * spread + value;
            stack.push(value);
        }
        (checksum, stack[stack.len() - 1])
    }

    fn step(&self, step: &Step, stack: &[Int]) -> Int {
        let lens = |lens: [usize; 3]| lens.map(Expr::from);
        match *step {
            Step::Constant(value) => value.into(),
            Step::Arithmetic(which, values) => {
                i32::operations()[which].0(values.map(|at| stack[at]))
            }
            Step::Gather(place, rule) => {
                at!(place, stack, self.table.shape(), index => self.table.get(index, BOUNDARIES[rule]))
            }
            Step::Neighbour(offsets) => self.window.at(offsets),
            Step::Shifted(place) => {
                at!(place, stack, lens([1, 2, 5]), offsets => self.window.shifted(offsets))
            }
            Step::Loop {
                ref turns,
                initial,
                exits_early,
                ref body,
            } => {
                let turns = match *turns {
                    Turns::Repeat(count) => repeat(count),
                    Turns::Range(place, limit) => {
                        at!(place, stack, lens([1, 2, 6]), ends => range(ends.1, ends.2, limit))
                    }
                };
                let initial = (stack[initial[0]], stack[initial[1]]);
                let turn = |(a, b): (Int, Int), number: Expr<usize>| {
                    let (checksum, last) =
                        self.block(body, [stack, &[a, b, number.cast()]].concat());
                    (checksum + b, last ^ a)
                };
                let (a, b) = match exits_early {
                    true => turns.fold_while(initial, |(a, _)| (a & 6).ne(2), turn),
                    false => turns.fold(initial, turn),
                };
                a - b
            }
            Step::Branch([a, b], [ref then, ref otherwise]) => {
                let side = |block| move || self.block(block, stack.to_vec());
                let (checksum, last) = stack[a].lt(stack[b]).branch(side(then), side(otherwise));
                checksum + last
            }
            Step::Put(effect, place, value) => {
                let ((sums, least, most, floats, stored, list), value) = (self.sinks, stack[value]);
                at!(place, stack, sums.shape(), index => match effect {
                    Effect::Add => sums.put(index, value.cast::<i64>()),
                    Effect::Min => least.put(index, value.cast::<i16>()),
                    Effect::Max => most.put(index, value.cast::<f32>()),
                    Effect::AddFloat => floats.put(index, value.cast::<f64>()),
                    Effect::Store => stored.put(index, value),
                    Effect::Append => list.push(value),
                });
                value
            }
            Step::Row(kind, value) => self.collective(kind, stack[value] ^ stack[0]),
        }
    }

    fn collective(&self, kind: Collective, x: Int) -> Int {
        let row = self.row.expect("only a row kernel has collectives");
        match kind {
            Collective::Sum => row.sum(x),
            Collective::Min => row.min(x),
            Collective::ArgMax => row.reduce(ArgMax, x).cast(),
            Collective::Biased => {
                let bias = self.table.get_or([0; 3], 0);
                let combine = |a: (Int, Int), b: (Int, Int)| {
                    let both = a.1 & b.1;
                    let sum = repeat(2).fold(a.0 + b.0, |sum, _| sum + both * bias);
                    (sum, a.1 | b.1)
                };
                row.reduce(Fold::new((0, 0), combine), (x, 1.into())).0
            }
            Collective::Affine => {
                let compose = |f: (Int, Int), g: (Int, Int)| (g.0 * f.0, g.0 * f.1 + g.1);
                row.scan(Fold::new((1, 0), compose), (x | 1, x)).1
            }
            Collective::ExclusiveMax => row.exclusive_scan(Max, x),
            Collective::Count => {
                let (before, all) = row.count(x.lt(0));
                (before + (all << 16)).cast()
            }
            Collective::At(position) => row.at(position, x),
        }
    }
}
