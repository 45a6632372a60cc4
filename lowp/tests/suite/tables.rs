//! Every row of the tables that ml_dtypes computed.

use lowp::{E8M0, Element, Fp8, MxBlock, MxElement, MxVector};

use crate::support::{bits, codes, on_every_path};

const DECODE: &str = include_str!("../data/decode.tsv");
const ENCODE: &str = include_str!("../data/encode.tsv");
const MX: &str = include_str!("../data/mx.tsv");

/// The columns after the name, in the rows of one format.
fn rows<'a>(table: &'a str, name: &str) -> Vec<Vec<&'a str>> {
    let rows = table
        .lines()
        .filter_map(|line| line.strip_prefix(name)?.strip_prefix('\t'));
    rows.map(|row| row.split('\t').collect()).collect()
}

fn code(text: &str) -> u8 {
    u8::from_str_radix(text, 16).unwrap()
}

fn float(text: &str) -> f32 {
    if text == "nan" {
        f32::NAN
    } else {
        f32::from_bits(u32::from_str_radix(text, 16).unwrap())
    }
}

fn assert_all_rows_seen(table: &str, seen: usize) {
    assert_eq!(seen, table.lines().count() - 1);
}

#[test]
fn decode() {
    fn check(name: &str, decode: fn(u8) -> f32, seen: &mut usize) {
        for row in rows(DECODE, name) {
            assert_eq!(
                bits(decode(code(row[0]))),
                bits(float(row[1])),
                "{name} {row:?}"
            );
            *seen += 1;
        }
    }
    fn element<E: Element>(seen: &mut usize) {
        check(E::FORMAT.name(), |code| E::from_bits(code).to_f32(), seen);
    }
    let mut seen = 0;
    for_each!(element, element(&mut seen));
    check("E8M0", |code| E8M0::from_bits(code).to_f32(), &mut seen);
    assert_all_rows_seen(DECODE, seen);
}

fn check_column<E: Element>(column: usize, encode: fn(f32) -> E) -> usize {
    let rows = rows(ENCODE, E::FORMAT.name());
    for row in &rows {
        let element = encode(float(row[0]));
        match row[column] {
            "nan" => assert!(element.to_f32().is_nan(), "{} {row:?}", E::FORMAT.name()),
            text => assert_eq!(
                element.to_bits(),
                code(text),
                "{} {row:?}",
                E::FORMAT.name()
            ),
        }
    }
    rows.len()
}

#[test]
fn encode() {
    fn saturating<E: Element>(seen: &mut usize) {
        *seen += check_column(1, E::from_f32);
        if E::FORMAT.nan_code().is_none() {
            // There is nothing to overflow to, so the columns are alike.
            check_column(2, E::from_f32);
        }
    }
    fn unsaturated<E: Fp8>() {
        assert!(check_column(2, E::from_f32_unsaturated) > 0);
    }
    let mut seen = 0;
    for_each!(element, saturating(&mut seen));
    for_each!(fp8, unsaturated());
    assert_all_rows_seen(ENCODE, seen);
}

#[test]
fn mx() {
    fn check<E: MxElement>(seen: &mut usize) {
        for row in rows(MX, E::FORMAT.name()) {
            let values: Vec<_> = row[0].split(' ').map(float).collect();
            let expected = (code(row[1]), row[2].split(' ').map(code).collect());
            let parts = |block: MxBlock<E>| (block.scale().to_bits(), codes(block.elements()));
            assert_eq!(
                parts(MxBlock::quantize(values[..].try_into().unwrap())),
                expected
            );
            on_every_path(|path| {
                assert_eq!(
                    parts(MxVector::quantize(&values).block(0).unwrap()),
                    expected,
                    "{path}"
                );
            });
            *seen += 1;
        }
    }
    let mut seen = 0;
    for_each!(mx, check(&mut seen));
    assert_all_rows_seen(MX, seen);
}
