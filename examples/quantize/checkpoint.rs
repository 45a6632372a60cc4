//! One matrix out of a safetensors file.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};

use ndarray::Array2;
use rocm::hip::{bf16, f16};
use serde::Deserialize;

use crate::Outcome;

/// The format's own limit on its header.
const LONGEST_HEADER: u64 = 100_000_000;

/// What the header says of a tensor. Its type stays a name, because the format keeps gaining types,
/// and only that of the wanted tensor matters.
#[derive(Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "__metadata__")]
    _metadata: Option<serde::de::IgnoredAny>,
    #[serde(flatten)]
    tensors: BTreeMap<String, Tensor>,
}

impl Header {
    fn read(file: &mut impl Read) -> Outcome<Self> {
        let prefix = read_bytes(file, 8)?.and_then(|bytes| bytes.try_into().ok());
        let text = match prefix.map(u64::from_le_bytes) {
            Some(len @ ..=LONGEST_HEADER) => read_bytes(file, len)?,
            _ => None,
        };
        let text = text.ok_or("this is not a safetensors file, or it is cut short")?;
        serde_json::from_slice(&text)
            .map_err(|error| format!("this is not a valid safetensors file: {error}").into())
    }

    fn find(&self, name: &str) -> Result<&Tensor, String> {
        self.tensors.get(name).ok_or_else(|| {
            let matrices = self.tensors.iter().filter(|(_, it)| it.shape.len() == 2);
            let lines = matrices.map(|(name, _)| format!("\n  {}", name.escape_debug()));
            let (count, listing) = (lines.clone().count(), String::from_iter(lines));
            format!("there is no tensor {name:?}; it has {count} matrices{listing}")
        })
    }
}

/// The next `len` bytes, if there are that many. Memory grows with what the file holds.
fn read_bytes(file: &mut impl Read, len: u64) -> Outcome<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let found = file.take(len).read_to_end(&mut bytes)?;
    Ok((found as u64 == len).then_some(bytes))
}

/// Reads the matrix `name`, and no other data, from a file of any size.
pub(crate) fn read_matrix(mut file: impl Read + Seek, name: &str) -> Outcome<Array2<f32>> {
    let header = Header::read(&mut file)?;
    let tensor = header.find(name)?;
    let (shape, [start, end]) = (&tensor.shape, tensor.data_offsets);
    let &[rows @ (1..), columns @ (1..)] = shape.as_slice() else {
        return Err(format!("{name:?} has the shape {shape:?}, but a layer is a matrix").into());
    };
    let (size, decode): (usize, fn(&[u8]) -> f32) = match tensor.dtype.as_str() {
        "F32" => (4, |it| f32::from_le_bytes([it[0], it[1], it[2], it[3]])),
        "F16" => (2, |it| f16::from_le_bytes([it[0], it[1]]).to_f32()),
        "BF16" => (2, |it| bf16::from_le_bytes([it[0], it[1]]).to_f32()),
        other => return Err(format!("{name:?} holds {other:?}, not F32, F16 or BF16").into()),
    };
    let len = rows.saturating_mul(columns).saturating_mul(size) as u64;
    if end.checked_sub(start) != Some(len) {
        return Err(
            format!("bytes {start} to {end} do not fit {name:?}, of shape {shape:?}").into(),
        );
    }

    let first = file.stream_position()?.saturating_add(start);
    let last = file.seek(SeekFrom::End(0))?;
    file.seek(SeekFrom::Start(first.min(last)))?;
    let bytes = read_bytes(&mut file, len)?
        .ok_or_else(|| format!("the file is cut short, before the end of {name:?}"))?;
    let values = Vec::from_iter(bytes.chunks_exact(size).map(decode));
    if !values.iter().all(|value| value.is_finite()) {
        return Err(format!("{name:?} holds NaN or infinity").into());
    }
    Ok(Array2::from_shape_vec((rows, columns), values)?)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::{Array2, Outcome, read_matrix};

    const HEADER: &str = r#"{
        "__metadata__": {"format": "pt"},
        "fnuz": {"dtype": "F8_E4M3FNUZ", "shape": [1, 2], "data_offsets": [0, 2]},
        "novel": {"dtype": "F3_E1M1", "shape": [8], "data_offsets": [2, 5]},
        "w": {"dtype": "BF16", "shape": [2, 1], "data_offsets": [5, 9]}
    }"#;

    fn read(header: &str, name: &str) -> Outcome<Array2<f32>> {
        let len = (header.len() as u64).to_le_bytes();
        let data = [0xff, 0xff, 0xff, 0xff, 0xff, 0x80, 0x3f, 0x00, 0xc0];
        read_matrix(Cursor::new([&len, header.as_bytes(), &data].concat()), name)
    }

    #[test]
    fn other_tensors_may_have_any_type() -> Outcome {
        let plain = HEADER.replace(r#""__metadata__": {"format": "pt"},"#, "");
        for header in [HEADER, &plain] {
            assert_eq!(read(header, "w")?, ndarray::array![[1.0], [-2.0]]);
        }
        Ok(())
    }

    #[test]
    fn says_why_a_tensor_will_not_do() {
        let far = format!("[{}, {}]", u64::MAX - 4, u64::MAX);
        for (name, offsets, words) in [
            ("x", "[5, 9]", "it has 2 matrices\n  fnuz\n  w"),
            ("fnuz", "[5, 9]", "holds \"F8_E4M3FNUZ\""),
            ("novel", "[5, 9]", "the shape [8]"),
            ("w", "[5]", "not a valid safetensors file"),
            ("w", "[9, 5]", "bytes 9 to 5 do not fit"),
            ("w", "[5, 7]", "bytes 5 to 7 do not fit"),
            ("w", "[6, 10]", "cut short"),
            ("w", &far, "cut short"),
            ("w", "[0, 4]", "NaN"),
        ] {
            let error = read(&HEADER.replace("[5, 9]", offsets), name).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}
