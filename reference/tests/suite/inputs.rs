use std::collections::BTreeSet;

use half::f16;
use ndarray::{Order, array};
use proptest::strategy::{Just, Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use rocm_reference::hard::{Structure, Values};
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

#[test]
fn hard_values_are_what_their_names_say() {
    let of = |family: Values| family.array::<f32, _>(200, 7);
    assert!(of(Values::Large).iter().all(|x| (x * x).is_infinite()));
    assert!(of(Values::Large).mapv(f32::abs).sum().is_finite());
    assert!(
        of(Values::Small)
            .iter()
            .all(|x| x.is_normal() && x * x == 0.0)
    );
    assert!(of(Values::Subnormal).iter().all(|x| x.is_subnormal()));
    assert!(
        of(Values::Largest)
            .iter()
            .all(|x| x.is_finite() && x.abs() >= f32::MAX / 2.0)
    );
    assert!(
        of(Values::LargeMean)
            .iter()
            .all(|x| (x - 8192.0).abs() <= 1.0)
    );
    assert_eq!(of(Values::NaN).iter().filter(|x| x.is_nan()).count(), 1);
    for family in Values::all() {
        let is_finite = family
            .array::<f16, _>((3, 9), 7)
            .iter()
            .all(|x| x.is_finite());
        assert_eq!(is_finite, Values::FINITE.contains(&family), "{family:?}");
    }
}

#[test]
fn hard_strategies_reach_every_size_and_family() {
    let sizes: BTreeSet<_> = draw(strategy::hard_size(64)).collect();
    assert_eq!(sizes, [1, 2, 3, 31, 32, 33, 34, 63, 64].into());
    let arrays = strategy::hard_array::<f64, _>(Values::all(), strategy::hard_size(3));
    assert!(draw(arrays).any(|x| x.iter().any(|x| x.is_nan())));
    let matrices = strategy::hard_matrix::<f64>(Structure::all(), Just((2, 2)));
    assert!(draw(matrices).any(|a| a == array![[0.0, 1.0], [1.0, 0.0]]));
}
