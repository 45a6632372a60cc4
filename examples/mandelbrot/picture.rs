//! Encoding a picture.

use crate::Outcome;

/// A PNG of red, green and blue `pixels`, which come row by row.
pub(crate) fn png(
    [rows, columns]: [usize; 2],
    pixels: impl Iterator<Item = [u8; 3]>,
) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns.try_into()?, rows.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(pixels.flatten()))?;
    writer.finish()?;
    Ok(bytes)
}
