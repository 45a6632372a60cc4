//! The units of readings.

use std::fmt;

/// Declares a number whose type and text say its unit.
macro_rules! units {
    ($($(#[$attribute:meta])* $name:ident($number:ty) $(shown as $format:literal)?;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
        $(#[$attribute])*
        pub struct $name(pub $number);

        $(impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!($format, self.0))
            }
        })?
    )*};
}

units! {
    /// An amount of memory or data.
    #[derive(Eq, Ord, Hash)]
    Bytes(u64);
    /// A bandwidth.
    #[derive(Eq, Ord, Hash)]
    BytesPerSecond(u64);
    /// A temperature.
    Celsius(f64) shown as "{} °C";
    /// An amount of energy.
    Joules(f64) shown as "{:.1} J";
    /// A clock's frequency.
    #[derive(Eq, Ord, Hash)]
    Megahertz(u32) shown as "{} MHz";
    /// The speed of one PCIe lane.
    #[derive(Eq, Ord, Hash)]
    MegatransfersPerSecond(u32) shown as "{} MT/s";
    /// A share of the time, from 0 to 100.
    #[derive(Eq, Ord, Hash)]
    Percent(u32) shown as "{}%";
    /// A fan's revolutions per minute.
    #[derive(Eq, Ord, Hash)]
    Rpm(u32) shown as "{} rpm";
    /// A voltage.
    Volts(f64) shown as "{} V";
    /// A power.
    Watts(f64) shown as "{} W";
}

/// `count` in the largest of `units`, each `step` times the last, that it has a whole one of.
fn scaled(count: u64, step: u64, units: [&str; 5]) -> String {
    match count.checked_ilog(step).unwrap_or(0).min(4) {
        0 => format!("{count} {}", units[0]),
        power => {
            let amount = count as f64 / step.pow(power) as f64;
            format!("{amount:.1} {}", units[power as usize])
        }
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&scaled(self.0, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]))
    }
}

impl fmt::Display for BytesPerSecond {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"];
        f.pad(&scaled(self.0, 1000, units))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_are_shown_with_their_units() {
        let sizes = [0, 1023, 1536, 192 << 30, 1 << 52].map(|size| Bytes(size).to_string());
        assert_eq!(
            sizes,
            ["0 B", "1023 B", "1.5 KiB", "192.0 GiB", "4096.0 TiB"]
        );
        assert_eq!(BytesPerSecond(64_000_000_000).to_string(), "64.0 GB/s");
        assert_eq!(format!("{:>7}", Celsius(41.0)), "  41 °C");
    }
}
