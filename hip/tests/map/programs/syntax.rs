//! Nested programs on `i32`, and a generator of them.
//!
//! Each step adds one value to a stack, and names its operands by their places there. A block gives
//! a checksum of all the values that it has added, so none of them is dead.

use crate::expressions::Subject;
use crate::support::noise;

/// The values that every program starts with: two inputs and the element's last index.
pub(super) const GIVEN: usize = 3;
/// An odd number that spreads a value's bits.
pub(super) const SPREAD: i32 = 0x2C1B_3C6D;

pub(super) type Block = Vec<Step>;

/// Three values that become coordinates, the last of them of the integer type with this number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place(pub(super) [usize; 3], pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    Add,
    Min,
    Max,
    AddFloat,
    Store,
    Append,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Collective {
    Sum,
    Min,
    ArgMax,
    /// A fold that reads a table, and loops.
    Biased,
    /// A scan that is not commutative.
    Affine,
    ExclusiveMax,
    Count,
    At(i8),
}

#[derive(Clone, Debug)]
pub(super) enum Turns {
    Repeat(usize),
    /// The ends are the place's last two coordinates, and this is the limit.
    Range(Place, usize),
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Constant(i32),
    /// One of the operations of [`Subject`].
    Arithmetic(usize, [usize; 3]),
    /// Reads the table under the boundary with this number.
    Gather(Place, usize),
    Neighbour([isize; 3]),
    Shifted(Place),
    /// Its body starts with two values of state and the turn's number.
    Loop {
        turns: Turns,
        initial: [usize; 2],
        exits_early: bool,
        body: Block,
    },
    /// Takes the first block if the first value is the smaller.
    Branch([usize; 2], [Block; 2]),
    /// Scatters a value, and gives it again.
    Put(Effect, Place, usize),
    /// Only the outermost block of a row kernel has these.
    Row(Collective, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Length {
    Medium,
    /// It has so much arithmetic that it is compiled in parts.
    Long,
    /// It can often do without the last scalar registers, which an emulator gets wrong.
    Short,
}

pub(super) struct Generator(pub(super) u64);

impl Generator {
    pub(super) fn below(&mut self, end: usize) -> usize {
        self.0 = noise(self.0);
        self.0 as usize % end
    }

    /// Half of them are among the latest.
    fn values<const K: usize>(&mut self, stack: usize) -> [usize; K] {
        [(); K].map(|()| {
            let reach = [stack, GIVEN][self.below(2)];
            stack - 1 - self.below(reach)
        })
    }

    fn place(&mut self, stack: usize) -> Place {
        Place(self.values(stack), self.below(8))
    }

    fn arithmetic(&mut self, stack: usize) -> Step {
        Step::Arithmetic(self.below(i32::operations().len()), self.values(stack))
    }

    fn put(&mut self, stack: usize) -> Step {
        use Effect::{Add, AddFloat, Append, Max, Min, Store};
        let effect = [Add, Min, Max, AddFloat, Store, Append][self.below(6)];
        Step::Put(effect, self.place(stack), self.below(stack))
    }

    fn collective(&mut self, stack: usize) -> Step {
        use Collective::{Affine, ArgMax, At, Biased, Count, ExclusiveMax, Min, Sum};
        let at = At(self.below(8) as i8 - 1);
        let kinds = [Sum, Min, ArgMax, Biased, Affine, ExclusiveMax, Count, at];
        Step::Row(kinds[self.below(kinds.len())], self.below(stack))
    }

    /// `depth` more loops and branches may lie inside one another.
    fn step(&mut self, stack: usize, depth: usize, loops: bool) -> Step {
        match self.below(if depth > 0 { 15 } else { 10 }) {
            0 => Step::Constant(i32::sample(noise(self.0), false)),
            1..4 => self.arithmetic(stack),
            4 | 5 => Step::Gather(self.place(stack), self.below(5)),
            6 if self.below(2) == 0 => Step::Shifted(self.place(stack)),
            6 => Step::Neighbour([(); 3].map(|()| self.below(7) as isize - 3)),
            7..10 => self.put(stack),
            10..13 if loops => Step::Loop {
                turns: match self.below(3) {
                    0 => Turns::Repeat(self.below(4)),
                    _ => Turns::Range(self.place(stack), 2 + self.below(3)),
                },
                initial: self.values(stack),
                exits_early: self.below(2) == 0,
                body: self.inner(stack + 3, depth - 1, loops),
            },
            _ => Step::Branch(
                [self.below(stack), self.below(GIVEN)],
                [(); 2].map(|()| self.inner(stack, depth - 1, loops)),
            ),
        }
    }

    fn inner(&mut self, stack: usize, depth: usize, loops: bool) -> Block {
        let len = 1 + self.below(3);
        Vec::from_iter((stack..stack + len).map(|stack| self.step(stack, depth, loops)))
    }

    /// A third of the programs have no loops.
    pub(super) fn program(&mut self, has_rows: bool, length: Length) -> Block {
        let (steps, depth, padding) = match length {
            Length::Short => (2, 1, 0),
            Length::Medium => (10, 3, 0),
            Length::Long => (10, 3, 70),
        };
        let (mut block, loops) = (Block::new(), self.below(3) > 0);
        for step in 0..steps {
            for _ in 0..padding {
                block.push(self.arithmetic(GIVEN + block.len()));
            }
            block.push(self.step(GIVEN + block.len(), depth, loops));
            if has_rows && step % 3 == 1 {
                block.push(self.collective(GIVEN + block.len()));
            }
        }
        block
    }
}
