//! Safe GPU readings from AMD SMI. It only reads, and it needs no HIP.
//!
//! ```
//! use amdsmi::{Gpu, Memory, Sensor};
//!
//! # fn main() -> amdsmi::Result<()> {
//! # amdsmi::platform::allow_cpu_fallback();
//! for gpu in Gpu::all()? {
//!     let name = gpu.identity()?.name.unwrap_or_default();
//!     println!("{name} at {}", gpu.pci_address());
//!     if let Some(used) = gpu.memory_used(Memory::Vram)? {
//!         assert!(Some(used) <= gpu.memory_total(Memory::Vram)?);
//!         println!("  {used} in use");
//!     }
//!     if let Some(temperature) = gpu.temperature(Sensor::Hotspot)? {
//!         println!("  {temperature}");
//!     }
//! }
//! # Ok(()) }
//! ```
//!
//! A reading that the GPU or its driver does not offer is `None`. Each unit is a type.
//!
//! # Versions
//!
//! AMD SMI's structs change between its minor versions. Those of 26.0 to 26.5 and 27.0 to 27.3 are
//! known. With any later version, only calls that take no struct are made:
//!
//! | method | gives, with its other fields `None` |
//! | --- | --- |
//! | [`Gpu::identity`] | `name` and `vendor` from the system's list of PCI IDs, `device_id`, `revision` |
//! | [`Gpu::board`] | `name`, from that list |
//! | [`Gpu::vram`] | `vendor` |
//! | [`Gpu::activity`] | `compute`, `media` |
//! | [`Gpu::power`] | `compute_voltage` |
//! | [`Gpu::pcie`] | `replays` |
//!
//! A method that has no such call is then an [`ErrorKind::UnsupportedVersion`] error, and its
//! documentation says so. The other methods give all that they always do.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `hip` | `Gpu::of_device` and `Gpu::device`, to and from a `hip::Device` |
//! | `cpu`, `nvidia` | a stand-in [`platform`] |

#[cfg(feature = "hip")]
mod device;
mod ecc;
mod events;
mod fallback;
mod gpu;
mod identity;
mod layout;
mod memory;
mod pci;
pub mod platform;
mod power;
mod processes;
mod sensors;
mod throttling;
mod topology;
mod units;
mod vendor;

pub use amdsmi_sys as sys;
pub use ecc::{BadPage, Block, ErrorCounts, PageState};
pub use events::{Event, EventKind, Listener};
pub use gpu::Gpu;
#[cfg(feature = "hip")]
pub use hip;
pub use identity::{Board, Identity, Partition};
pub use memory::{Memory, Vram};
pub use pci::{PciAddress, Pcie};
pub use power::{Power, PowerCap};
pub use processes::Process;
pub use rocm_core::{Error, ErrorKind, Library, Result, VendorStatus};
pub use sensors::{Activity, Clock, Frequency, Sensor};
pub use throttling::{Cause, Die, Throttling, Violation};
pub use topology::{LinkKind, Route, XgmiLink};
pub use units::{
    Bytes, BytesPerSecond, Celsius, Joules, Megahertz, MegatransfersPerSecond, Percent, Rpm, Volts,
    Watts,
};
pub use vendor::version;
