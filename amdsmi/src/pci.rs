//! A GPU's place on the PCI bus, and its link.

use std::fmt;
use std::str::FromStr;

use crate::layout::Layout;
use crate::vendor::{number, sensor_value};
use crate::{Error, ErrorKind, Gpu, MegatransfersPerSecond, Result, fallback, sys};

/// A PCI address, written and parsed as in `0000:c1:00.0`. The domain may be left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "amdsmi_bdf_t", alias = "BDF")]
pub struct PciAddress(u64);

impl PciAddress {
    pub(crate) fn from_raw(bits: u64) -> Self {
        Self(bits)
    }

    fn parse(text: &str) -> Option<Self> {
        let field = |digits: &str, bits: u32| {
            let value = u64::from_str_radix(digits, 16).ok()?;
            (value >> bits == 0 && !digits.starts_with('+')).then_some(value)
        };
        let (rest, function) = text.split_once('.')?;
        let (rest, device) = rest.rsplit_once(':')?;
        let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
        let slot = (field(domain, 48)? << 13) | (field(bus, 8)? << 5) | field(device, 5)?;
        Some(Self((slot << 3) | field(function, 3)?))
    }
}

impl FromStr for PciAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            let message = format_args!("{text:?} is not a PCI address such as 0000:c1:00.0");
            Error::new(ErrorKind::InvalidArgument, message)
        })
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (domain, bus) = (self.0 >> 16, (self.0 >> 8) & 0xFF);
        let (device, function) = ((self.0 >> 3) & 0x1F, self.0 & 7);
        f.pad(&format!("{domain:04x}:{bus:02x}:{device:02x}.{function}"))
    }
}

impl fmt::Debug for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The state of a GPU's PCIe link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pcie {
    /// The lanes in use.
    pub lanes: Option<u32>,
    /// The most lanes that it can use.
    pub max_lanes: Option<u32>,
    /// The speed now. An idle GPU may lower it.
    pub speed: Option<MegatransfersPerSecond>,
    /// The highest speed.
    pub max_speed: Option<MegatransfersPerSecond>,
    /// How many packets were sent again.
    pub replays: Option<u64>,
    /// How often the link went into recovery.
    pub recoveries: Option<u64>,
    /// How many packets it refused.
    pub naks_sent: Option<u64>,
    /// How many of its packets were refused.
    pub naks_received: Option<u64>,
}

impl Gpu {
    /// The state of its PCIe link.
    ///
    /// An unknown [version](crate#versions) of AMD SMI gives only a part.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_pcie_info")]
    pub fn pcie(&self) -> Result<Pcie> {
        if !Layout::is_known()? {
            return fallback::pcie(*self);
        }
        // SAFETY: it fills in one struct.
        let Some(info) = unsafe { self.get(&sys::amdsmi_get_pcie_info) }? else {
            return Ok(Pcie::default());
        };
        let (fixed, now) = (info.pcie_static, info.pcie_metric);
        // Linux gives an unknown width as 0 or 255.
        let lanes = |lanes: u16| Some(u32::from(lanes)).filter(|lanes| (1..255).contains(lanes));
        let speed = |speed: u32| sensor_value(speed).filter(|&speed| speed != 0);
        // These two are 32 bits wide in the firmware.
        let naks = |count: u64| number(count).filter(|&count| count != u32::MAX.into());
        Ok(Pcie {
            lanes: lanes(now.pcie_width),
            max_lanes: lanes(fixed.max_pcie_width),
            speed: speed(now.pcie_speed).map(MegatransfersPerSecond),
            max_speed: speed(fixed.max_pcie_speed).map(MegatransfersPerSecond),
            replays: number(now.pcie_replay_count),
            recoveries: number(now.pcie_l0_to_recovery_count),
            naks_sent: naks(now.pcie_nak_sent_count),
            naks_received: naks(now.pcie_nak_received_count),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::PciAddress;

    #[test]
    fn addresses_are_parsed_strictly() {
        let address: PciAddress = "10002:C1:1f.7".parse().unwrap();
        assert_eq!(address, PciAddress::from_raw(0x1_0002_c1ff));
        assert_eq!(address.to_string(), "10002:c1:1f.7");
        assert_eq!(
            "3:0.1".parse::<PciAddress>().unwrap().to_string(),
            "0000:03:00.1"
        );
        for wrong in [
            "",
            "c1:00",
            "100:00.0",
            "0:20.0",
            "0:0.8",
            "0:0:0:0.0",
            "+1:0.0",
            "é:0.0",
        ] {
            assert!(wrong.parse::<PciAddress>().is_err(), "{wrong}");
        }
    }
}
