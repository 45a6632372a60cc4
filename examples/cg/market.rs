//! Matrix Market files, as people have them.

/// A row and a column, both from 0, and a value.
pub(crate) type Entry = (usize, usize, f64);

/// A matrix with both of its triangles, in the file's order and with its duplicates.
#[derive(Debug, PartialEq)]
pub(crate) struct Matrix {
    pub shape: [usize; 2],
    pub entries: Vec<Entry>,
}

type Result<T> = std::result::Result<T, String>;

struct Banner {
    is_dense: bool,
    is_pattern: bool,
    /// What an entry is multiplied by to give the one across the diagonal.
    mirror: Option<f64>,
}

/// Reads a file's bytes. Memory grows with what the file holds, not with what it claims.
pub(crate) fn parse(bytes: &[u8]) -> Result<Matrix> {
    let text = decode(bytes)?.replace("\r\n", "\n");
    let mut lines = (1..)
        .zip(text.split(['\n', '\r']).map(str::trim))
        .filter(|line| !line.1.is_empty());
    let at = |number: usize| move |why: String| format!("line {number}: {why}");

    let (first, line) = lines.next().ok_or("line 1: the file is empty")?;
    let banner = banner(line).map_err(at(first))?;
    let mut lines = lines.filter_map(|(number, line)| {
        let words: Vec<_> = line.split('%').next()?.split_whitespace().collect();
        (!words.is_empty()).then_some((number, words))
    });
    let (header, words) = lines
        .next()
        .ok_or_else(|| at(first)("no line of sizes follows".into()))?;
    let (shape, claimed) = sizes(&banner, &words).map_err(at(header))?;

    let skip = |column: usize| {
        banner
            .mirror
            .map_or(0, |sign| column + usize::from(sign < 0.0))
    };
    let mut places =
        (0..shape[1]).flat_map(|column| (skip(column)..shape[0]).map(move |row| (row, column)));
    let (mut entries, mut found, mut last, mut is_lower) = (Vec::new(), 0, header, None);
    for (number, words) in lines {
        if found == claimed {
            return Err(at(number)(format!(
                "this is more than the {claimed} entries that line {header} announces"
            )));
        }
        let (row, column, value) =
            entry(&banner, shape, &words, &mut places).map_err(at(number))?;
        entries.push((row, column, value));
        if let Some(sign) = banner.mirror.filter(|_| row != column) {
            if *is_lower.get_or_insert(row > column) != (row > column) {
                return Err(at(number)(
                    "a symmetric file holds one triangle; call one with both `general`".into(),
                ));
            }
            entries.push((column, row, sign * value));
        }
        (found, last) = (found + 1, number);
    }
    if found < claimed {
        return Err(at(last)(format!(
            "the file ends after {found} of the {claimed} entries that line {header} announces"
        )));
    }
    Ok(Matrix { shape, entries })
}

/// UTF-8, or UTF-16 with a byte-order mark. Comments may be in any 8-bit encoding.
fn decode(bytes: &[u8]) -> Result<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(
            rest.as_chunks().0.iter().map(|&pair| unit(pair)),
        ))
    };
    Ok(match bytes {
        [0x1f, 0x8b, ..] => {
            return Err("the file is compressed: unpack it with gunzip or tar".into());
        }
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    })
}

fn banner(line: &str) -> Result<Banner> {
    let line = line.to_lowercase();
    let words: Vec<_> = line.trim_start_matches('%').split_whitespace().collect();
    let ["matrixmarket", "matrix", format, field, symmetry] = words[..] else {
        return Err(
            "expected a line like `%%MatrixMarket matrix coordinate real symmetric`".into(),
        );
    };
    let is_dense = match format {
        "coordinate" | "array" => format == "array",
        _ => return Err(format!("the format is `{format}`, not coordinate or array")),
    };
    let is_pattern = match field {
        "real" | "double" | "integer" => false,
        "pattern" if !is_dense => true,
        _ => {
            return Err(format!(
                "the values are `{field}`, not real, integer or a coordinate pattern"
            ));
        }
    };
    let mirror = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        _ => {
            return Err(format!(
                "the symmetry is `{symmetry}`, not general, symmetric or skew-symmetric"
            ));
        }
    };
    Ok(Banner {
        is_dense,
        is_pattern,
        mirror,
    })
}

fn count(word: &str) -> Result<usize> {
    word.parse()
        .map_err(|_| format!("{word:?} is not a size or an index"))
}

/// The shape, and the number of entries that are to follow.
fn sizes(banner: &Banner, words: &[&str]) -> Result<([usize; 2], usize)> {
    let numbers = words
        .iter()
        .map(|word| count(word))
        .collect::<Result<Vec<_>>>()?;
    let (rows, columns, claimed) = match (&numbers[..], banner.is_dense) {
        (&[rows, columns, claimed], false) => (rows, columns, claimed),
        (&[rows, columns], true) => {
            let all = rows.checked_mul(columns).ok_or("the array is too large")?;
            let below = all.saturating_sub(rows) / 2;
            (
                rows,
                columns,
                banner
                    .mirror
                    .map_or(all, |sign| if sign < 0.0 { below } else { below + rows }),
            )
        }
        (_, false) => return Err("expected the numbers of rows, columns and entries".into()),
        (_, true) => return Err("expected the numbers of rows and columns".into()),
    };
    if banner.mirror.is_some() && rows != columns {
        return Err(format!("a {rows}x{columns} matrix cannot be symmetric"));
    }
    Ok(([rows, columns], claimed))
}

/// `places` are those of an array's values.
fn entry(
    banner: &Banner,
    shape: [usize; 2],
    words: &[&str],
    places: &mut impl Iterator<Item = (usize, usize)>,
) -> Result<Entry> {
    let index = |word: &str, name: &str, limit: usize| match count(word)? {
        index if (1..=limit).contains(&index) => Ok(index - 1),
        index => Err(format!("{name} {index} is not between 1 and {limit}")),
    };
    let place = |row, column| {
        Ok::<_, String>((
            index(row, "row", shape[0])?,
            index(column, "column", shape[1])?,
        ))
    };
    let ((row, column), value) = match (words, banner.is_dense, banner.is_pattern) {
        (&[value], true, _) => (places.next().ok_or("the array is full")?, number(value)?),
        (&[row, column], _, true) => (place(row, column)?, 1.0),
        (&[row, column, value], false, false) => (place(row, column)?, number(value)?),
        (_, true, _) => return Err("expected one value".into()),
        (_, _, true) => return Err("expected a row and a column".into()),
        _ => return Err("expected a row, a column and a value".into()),
    };
    Ok((row, column, value))
}

/// Fortran writes an exponent after `D` or `Q`, and one of three digits with no letter at all.
fn number(word: &str) -> Result<f64> {
    let text = word.replace(['d', 'D', 'q', 'Q'], "e");
    let bare = || {
        let (mantissa, exponent) = text.split_at(text.rfind(['+', '-'])?);
        mantissa
            .contains('.')
            .then(|| format!("{mantissa}e{exponent}").parse().ok())?
    };
    let value = text
        .parse()
        .ok()
        .or_else(bare)
        .filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| format!("{word:?} is not a finite number"))
}

#[cfg(test)]
mod tests {
    use super::{Entry, parse};

    const PLAIN: &str =
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 250\n2 1 -0.5\n";

    fn entries(text: impl AsRef<[u8]>) -> Vec<Entry> {
        parse(text.as_ref()).unwrap().entries
    }

    #[test]
    fn reads_every_spelling_alike() {
        let expected = [(0, 0, 250.0), (1, 0, -0.5), (0, 1, -0.5)];
        for text in [
            PLAIN.into(),
            PLAIN.trim_end().to_uppercase(),
            format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
            PLAIN.replace('\n', "\r").replace(' ', "\t "),
            PLAIN.replace('\n', "\n\n% 1 1 1\n  "),
            PLAIN
                .replace("250", "2.5D+02 % a remark")
                .replace("-0.5", "-.5000+000"),
            PLAIN.replace("-0.5", "-5.d-1"),
        ] {
            assert_eq!(entries(&text), expected, "{text:?}");
        }
        let wide = format!("\u{feff}{PLAIN}");
        assert_eq!(
            entries(Vec::from_iter(
                wide.encode_utf16().flat_map(u16::to_le_bytes)
            )),
            expected
        );
        assert_eq!(entries([PLAIN.as_bytes(), b"% caf\xe9"].concat()), expected);
    }

    #[test]
    fn reads_every_kind() {
        let kind = |rest: &str| entries(format!("%%MatrixMarket matrix {rest}"));
        assert_eq!(
            kind("coordinate pattern symmetric\n2 2 1\n1 2"),
            [(0, 1, 1.0), (1, 0, 1.0)]
        );
        assert_eq!(
            kind("coordinate integer general\n2 3 1\n1 3 -7"),
            [(0, 2, -7.0)]
        );
        assert_eq!(
            kind("array real skew-symmetric\n2 2\n4"),
            [(1, 0, 4.0), (0, 1, -4.0)]
        );
        assert_eq!(
            kind("array real general\n2 2\n1\n2\n3\n4")[1..3],
            [(1, 0, 2.0), (0, 1, 3.0)]
        );
        assert_eq!(kind("array real symmetric\n2 2\n1\n2\n3")[3], (1, 1, 3.0));
    }

    #[test]
    fn names_the_broken_line() {
        for (from, to, message) in [
            (PLAIN, "", "line 1: the file is empty"),
            ("%%MatrixMarket", "", "line 1: expected a line like"),
            ("real", "complex", "line 1: the values are `complex`"),
            ("2 2 2", "2 2", "line 2: expected the numbers"),
            ("2 2 2", "2 3 2", "line 2: a 2x3 matrix"),
            ("2 2 2", "2 2 1", "line 4: this is more than the 1"),
            (
                "2 2 2",
                "2 2 18446744073709551615",
                "line 4: the file ends after 2 of",
            ),
            (
                "1 1 250",
                "\r\n0 1 250",
                "line 4: row 0 is not between 1 and 2",
            ),
            ("1 1 250", "1 3 250", "line 3: column 3"),
            (
                "1 1 250",
                "1 2 250",
                "line 4: a symmetric file holds one triangle",
            ),
            ("250", "2,5", "line 3: \"2,5\" is not"),
            ("250", "2-5", "line 3: \"2-5\" is not"),
            ("250", "NaN", "line 3: \"NaN\" is not"),
            (" -0.5", "", "line 4: expected a row, a column and a value"),
        ] {
            let error = parse(PLAIN.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.starts_with(message), "{error}");
        }
    }

    #[test]
    fn fuzz_files() {
        let wide = format!("\u{feff}{PLAIN}");
        let seeds = [
            PLAIN.into(),
            Vec::from_iter(wide.encode_utf16().flat_map(u16::to_be_bytes)),
            b"%%MatrixMarket matrix coordinate pattern general\n%\n2 2 2\n1 1\n2 2".into(),
            b"%%MatrixMarket matrix array real symmetric\r2 2\r1D2\r.2-001\r3".into(),
            b"%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3".into(),
        ];
        fuzz::run(&seeds, fuzz::SMALL, |bytes| {
            let Ok(matrix) = parse(bytes) else {
                return false;
            };
            for &(row, column, value) in &matrix.entries {
                assert!(row < matrix.shape[0] && column < matrix.shape[1] && value.is_finite());
            }
            drop(crate::system::System::new(matrix));
            true
        });
    }
}
