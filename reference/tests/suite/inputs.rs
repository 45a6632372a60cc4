use std::collections::BTreeSet;

use half::f16;
use ndarray::{Order, array};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use rocm_reference::{Layout, sample, strategy};

fn draw<S: Strategy>(strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..1000).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

#[test]
fn a_seed_fixes_the_values() {
    // SplitMix64's first output from the seed 0.
    let first = (0xe220_a839_7b1d_cdaf_u64 >> 11) as f64 / 2f64.powi(52) - 1.0;
    assert_eq!(sample::vector::<f64>(1, 0)[0], first);
    assert_ne!(sample::vector::<f64>(1, 1)[0], first);
    let whole: BTreeSet<_> = sample::integers::<f32>(9, 9, 2, 0)
        .iter()
        .map(f32::to_string)
        .collect();
    assert_eq!(Vec::from_iter(whole), ["-1", "-2", "0", "1", "2"]);
}

#[test]
fn layouts_place_elements() {
    let matrix = array![[1, 2, 3], [4, 5, 6]];
    assert_eq!(
        Layout::new(Order::RowMajor, 1, 2).store(&matrix, 0),
        [0, 0, 1, 2, 3, 0, 4, 5, 6]
    );
    assert_eq!(
        Layout::new(Order::ColumnMajor, 1, 0).store(&matrix, 0),
        [1, 4, 0, 2, 5, 0, 3, 6]
    );
    for (layout, shape) in draw((strategy::layout(), strategy::shape(5))) {
        let matrix = sample::matrix::<f32>(shape.0, shape.1, 3);
        assert_eq!(layout.load(&layout.store(&matrix, f32::NAN), shape), matrix);
    }
}

#[test]
fn strategies_reach_the_edges() {
    for max in [0, 1, 9] {
        assert_eq!(
            BTreeSet::from_iter(draw(strategy::extent(max))),
            (0..=max).collect()
        );
    }
    let bits: BTreeSet<_> = draw(strategy::awkward::<f16>()).map(f16::to_bits).collect();
    for edge in [
        f16::NEG_ZERO,
        f16::MAX_SUBNORMAL,
        f16::MIN_POSITIVE,
        f16::MIN,
        f16::INFINITY,
        f16::NAN,
    ] {
        assert!(bits.contains(&edge.to_bits()), "{edge}");
    }
    assert!(draw(strategy::awkward_finite::<f16>()).all(f16::is_finite));
}
