//! A matrix that conjugate gradients can be tried on.

use crate::market::{Entry, Matrix};

/// How far two mirrored entries may differ, relative to the scale of their row and column.
const ASYMMETRY: f64 = 1e-10;

/// A symmetric matrix with a positive diagonal.
pub(crate) struct System {
    pub entries: Vec<Entry>,
    pub diagonal: Vec<f64>,
}

impl System {
    /// Checks a matrix, in memory that grows with its entries and not with its shape. Messages
    /// count rows and columns from 1, as the file does.
    pub(crate) fn new(
        Matrix {
            shape: [rows, columns],
            mut entries,
        }: Matrix,
    ) -> Result<Self, String> {
        if rows != columns {
            return Err(format!(
                "the matrix is {rows}x{columns}, and conjugate gradients need a square one"
            ));
        }
        let place = |entry: &Entry| (entry.0, entry.1);
        entries.sort_by_key(place);
        let sum = |same: &[Entry]| (same[0].0, same[0].1, same.iter().map(|entry| entry.2).sum());
        let entries: Vec<Entry> = entries
            .chunk_by(|a, b| place(a) == place(b))
            .map(sum)
            .collect();
        let element = |at| {
            entries
                .binary_search_by_key(&at, place)
                .map_or(0.0, |at| entries[at].2)
        };
        let root = |at| element((at, at)).abs().sqrt();
        for &(row, column, value) in &entries {
            let (mirror, i, j) = (element((column, row)), row + 1, column + 1);
            // No entry of a definite matrix exceeds the geometric mean of its two diagonal entries.
            // Unlike a norm of the whole matrix, that does not let large rows hide small ones.
            let scale = (root(row) * root(column)).max(value.abs());
            if (value - mirror).abs() > ASYMMETRY * scale {
                return Err(format!(
                    "the matrix is not symmetric: ({i}, {j}) is {value:?}, but ({j}, {i}) is {mirror:?}"
                ));
            }
        }
        let pivot = |row| match element((row, row)) {
            value if value > 0.0 => Ok(value),
            value => Err(format!(
                "the matrix is not positive definite: the diagonal of row {} is {value:?}",
                row + 1
            )),
        };
        let diagonal = (0..rows).map(pivot).collect::<Result<_, _>>()?;
        Ok(Self { entries, diagonal })
    }

    /// The five-point Laplacian of a square grid.
    pub(crate) fn laplacian(side: usize) -> Self {
        let (order, mut entries) = (side * side, Vec::new());
        for at in 0..order {
            let (down, across) = (at / side, at % side);
            let stencil = [
                (down > 0, at.wrapping_sub(side), -1.0),
                (across > 0, at.wrapping_sub(1), -1.0),
                (true, at, 4.0),
                (across + 1 < side, at + 1, -1.0),
                (down + 1 < side, at + side, -1.0),
            ];
            entries.extend(
                stencil
                    .iter()
                    .filter(|point| point.0)
                    .map(|point| (at, point.1, point.2)),
            );
        }
        Self {
            entries,
            diagonal: vec![4.0; order],
        }
    }

    /// `b - A x`, computed on the host.
    pub(crate) fn residual(&self, x: &[f64]) -> Vec<f64> {
        let mut residual = vec![1.0; x.len()];
        for &(row, column, value) in &self.entries {
            residual[row] = value.mul_add(-x[column], residual[row]);
        }
        residual
    }
}

#[cfg(test)]
mod tests {
    use super::{Entry, Matrix, System};

    #[test]
    fn symmetry_is_judged_by_the_scale_of_the_row_and_column() {
        for scales in [[1.0; 3], [1e-150; 3], [1e150; 3], [1e-9, 1.0, 1e9]] {
            let system = |above: f64, below: f64| {
                let diagonal = (0..3).map(|at| (at, at, 1.0));
                let entries = diagonal.chain([(0, 1, above), (1, 0, below)]);
                let scaled = |(i, j, value): Entry| (i, j, scales[i] * value * scales[j]);
                let entries = entries.filter(|entry| entry.2 != 0.0).map(scaled).collect();
                let shape = [3, 3];
                System::new(Matrix { shape, entries })
            };
            for (above, below) in [(1e-17, 0.0), (-1e-17, 3e-17), (0.3, 0.1 + 0.2)] {
                assert_eq!(system(above, below).err(), None, "{scales:?}");
            }
            for (above, below) in [(1e-9, 0.0), (0.5, -0.5), (0.5, 0.500_001)] {
                let error = system(above, below).err().unwrap();
                assert!(error.contains("not symmetric"), "{error}");
            }
        }
    }

    #[test]
    fn says_why_a_matrix_will_not_do() {
        for (shape, entries, words) in [
            ([1, 2], vec![], "1x2"),
            (
                [2, 2],
                vec![(0, 0, 1.0), (1, 0, 3.0), (1, 1, 1.0)],
                "(2, 1) is 3.0, but (1, 2) is 0.0",
            ),
            ([1, 1], vec![(0, 0, 1.0), (0, 0, -2.0)], "row 1 is -1"),
            ([usize::MAX; 2], vec![(0, 0, 1.0)], "row 2 is 0"),
        ] {
            let error = System::new(Matrix { shape, entries }).err().unwrap();
            assert!(error.contains(words), "{error}");
        }
    }
}
