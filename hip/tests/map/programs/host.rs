//! Running a program in plain Rust.

use std::collections::BTreeMap;

use hip::map::Boundary;

use super::Arrays;
use super::syntax::{Block, Collective, Effect, GIVEN, Place, SPREAD, Step, Turns};
use crate::expressions::{Operation, Subject};
use crate::support::{BOUNDARIES, as_integer, indices};

/// What a program gives.
#[derive(Default)]
pub(super) struct Results {
    /// One for each element, in row-major order.
    pub(super) checksums: Vec<i32>,
    /// The values of which one must stay, for each offset that was stored to.
    pub(super) stored: BTreeMap<usize, Vec<i32>>,
    pub(super) appended: Vec<i32>,
}

/// Also changes the host's copies of the arrays that values are combined into.
pub(super) fn run(program: &Block, arrays: &mut Arrays, boundary: Boundary<i32>) -> Results {
    let shape = arrays.a.placement.shape;
    let given = |at: [usize; 3]| vec![*arrays.a.at(at), *arrays.b.at(at), at[2] as i32];
    let mut stacks = Vec::from_iter(indices(shape).map(given));
    let mut host = Interpreter {
        arrays,
        boundary,
        operations: i32::operations(),
        centre: [0; 3],
        results: Results::default(),
    };
    for step in program {
        if let &Step::Row(kind, value) = step {
            for row in stacks.chunks_mut(shape[2]) {
                let values = Vec::from_iter(row.iter().map(|stack| stack[value] ^ stack[0]));
                let results = host.collective(kind, &values);
                (row.iter_mut().zip(results)).for_each(|(stack, result)| stack.push(result));
            }
            continue;
        }
        for (stack, centre) in stacks.iter_mut().zip(indices(shape)) {
            host.centre = centre;
            let value = host.step(step, stack);
            stack.push(value);
        }
    }
    host.results.checksums = Vec::from_iter(stacks.iter().map(|stack| checksum(&stack[GIVEN..])));
    host.results
}

fn checksum(values: &[i32]) -> i32 {
    (values.iter()).fold(0, |sum, &next| sum.wrapping_mul(SPREAD).wrapping_add(next))
}

fn coordinates(Place(values, ty): Place, stack: &[i32], shape: [usize; 3]) -> [i128; 3] {
    let [i, j, k] = [0, 1, 2].map(|axis| {
        let bits = stack[values[axis]]
            .wrapping_add(axis as i32)
            .wrapping_mul(SPREAD);
        match bits >> 29 {
            1 => (bits << 3).wrapping_shr(bits as u32),
            _ => (((bits >> 8) & 0xFFF) * shape[axis] as i32) >> 12,
        }
    });
    [(i as u16).into(), j.into(), as_integer(ty, k.into())]
}

struct Interpreter<'a> {
    arrays: &'a mut Arrays,
    boundary: Boundary<i32>,
    operations: Vec<Operation<i32>>,
    centre: [usize; 3],
    results: Results,
}

impl Interpreter<'_> {
    fn block(&mut self, block: &Block, mut stack: Vec<i32>) -> (i32, i32) {
        let start = stack.len();
        for step in block {
            stack.push(self.step(step, &stack));
        }
        (checksum(&stack[start..]), stack[stack.len() - 1])
    }

    fn neighbour(&self, offsets: [i64; 3]) -> i32 {
        let index = [0, 1, 2].map(|axis| (self.centre[axis] as i64 + offsets[axis]).into());
        self.arrays.a.read(index, self.boundary)
    }

    fn step(&mut self, step: &Step, stack: &[i32]) -> i32 {
        match *step {
            Step::Constant(value) => value,
            Step::Arithmetic(which, values) => self.operations[which].1(values.map(|at| stack[at])),
            Step::Gather(place, rule) => {
                let table = &self.arrays.table;
                table.read(
                    coordinates(place, stack, table.placement.shape),
                    BOUNDARIES[rule],
                )
            }
            Step::Neighbour(offsets) => self.neighbour(offsets.map(|it| it as i64)),
            Step::Shifted(place) => {
                self.neighbour(coordinates(place, stack, [1, 2, 5]).map(|it| it as i64))
            }
            Step::Loop {
                ref turns,
                initial,
                exits_early,
                ref body,
            } => {
                let turns = match *turns {
                    Turns::Repeat(count) => 0..count as i128,
                    Turns::Range(place, limit) => {
                        let [_, first, last] = coordinates(place, stack, [1, 2, 6]);
                        first.max(0)..last.min(limit as i128)
                    }
                };
                let [mut a, mut b] = initial.map(|at| stack[at]);
                for number in turns {
                    if exits_early && a & 6 == 2 {
                        break;
                    }
                    let (checksum, last) =
                        self.block(body, [stack, &[a, b, number as i32]].concat());
                    (a, b) = (checksum.wrapping_add(b), last ^ a);
                }
                a.wrapping_sub(b)
            }
            Step::Branch([a, b], ref sides) => {
                let side = &sides[usize::from(stack[a] >= stack[b])];
                let (checksum, last) = self.block(side, stack.to_vec());
                checksum.wrapping_add(last)
            }
            Step::Put(effect, place, value) => {
                let shape = self.arrays.sums.placement.shape;
                self.put(effect, coordinates(place, stack, shape), stack[value]);
                stack[value]
            }
            Step::Row(..) => unreachable!("a collective is in the outermost block"),
        }
    }

    fn put(&mut self, effect: Effect, index: [i128; 3], value: i32) -> Option<()> {
        macro_rules! combine {
            ($array:ident, $old:ident => $new:expr) => {{
                let offset = self.arrays.$array.find(index)?;
                let $old = self.arrays.$array.host[offset];
                self.arrays.$array.host[offset] = $new;
            }};
        }
        match effect {
            Effect::Add => combine!(sums, old => old.wrapping_add(value.into())),
            Effect::Min => combine!(least, old => old.min(value as i16)),
            Effect::Max => combine!(most, old => old.max(value as f32)),
            // The sums are integers below 2⁵³, and so exact in any order.
            Effect::AddFloat => combine!(floats, old => old + f64::from(value)),
            Effect::Store => {
                let offset = self.arrays.stored.find(index)?;
                self.results.stored.entry(offset).or_default().push(value);
            }
            Effect::Append => self.results.appended.push(value),
        }
        Some(())
    }

    fn collective(&self, kind: Collective, row: &[i32]) -> Vec<i32> {
        let all = |result: i32| vec![result; row.len()];
        let running = |mut state: i32, next: &dyn Fn(i32, i32) -> (i32, i32)| {
            Vec::from_iter(row.iter().map(|&x| {
                let result;
                (state, result) = next(state, x);
                result
            }))
        };
        let sum = row.iter().fold(0i32, |sum, &x| sum.wrapping_add(x));
        match kind {
            Collective::Sum => all(sum),
            Collective::Min => all(*row.iter().min().unwrap()),
            Collective::ArgMax => all((0..row.len()).min_by_key(|&at| !row[at]).unwrap() as i32),
            Collective::Biased => {
                let bias = self.arrays.table.read([0; 3], Boundary::Constant(0));
                all(sum.wrapping_add(bias.wrapping_mul(2 * (row.len() as i32 - 1))))
            }
            Collective::Affine => running(0, &|state, x| {
                let next = state.wrapping_mul(x | 1).wrapping_add(x);
                (next, next)
            }),
            Collective::ExclusiveMax => running(i32::MIN, &|most, x| (most.max(x), most)),
            Collective::Count => {
                let total = row.iter().filter(|&&x| x < 0).count() as i32;
                running(total << 16, &|seen, x| (seen + i32::from(x < 0), seen))
            }
            Collective::At(position) => all(*row.get(position as usize).unwrap_or(&0)),
        }
    }
}
