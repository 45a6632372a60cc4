//! How GPUs are joined to each other and to the host.

use std::mem::offset_of;

use crate::layout::{Layout, RawStruct};
use crate::sys::{
    self, amdsmi_link_metrics_t, amdsmi_link_metrics_t__links as RawLink, amdsmi_link_type_t,
    amdsmi_xgmi_link_status_type_t as LinkStatus,
};
use crate::vendor::{call, number, sensor_value};
use crate::{Bytes, BytesPerSecond, Error, ErrorKind, Gpu, PciAddress, Result};

/// What carries data between two GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkKind {
    /// PCI Express.
    Pcie,
    /// AMD's Infinity Fabric.
    Xgmi,
}

/// The way from one GPU to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// What carries it.
    pub kind: Option<LinkKind>,
    /// How many links it crosses.
    pub hops: Option<u64>,
    /// The driver's cost for it. Lower is nearer.
    pub weight: Option<u64>,
    /// Whether the first GPU can reach the second's memory.
    pub peer_access: Option<bool>,
    /// The peak bandwidth, which is known for one hop of XGMI.
    pub bandwidth: Option<BytesPerSecond>,
}

/// One of a GPU's XGMI links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct XgmiLink {
    /// Its port, from 0.
    pub port: usize,
    /// The GPU at its other end.
    pub peer: Option<PciAddress>,
    /// Whether it is up.
    pub up: Option<bool>,
    /// The peak bandwidth of one lane.
    pub lane_bandwidth: Option<BytesPerSecond>,
    /// The peak bandwidth.
    pub bandwidth: Option<BytesPerSecond>,
    /// A running total of the data read.
    pub read: Option<Bytes>,
    /// A running total of the data written.
    pub written: Option<Bytes>,
}

impl Gpu {
    /// The host's NUMA node that it is nearest to.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_topo_numa_affinity")]
    pub fn numa_node(&self) -> Result<Option<u32>> {
        // SAFETY: it stores one number.
        let node = unsafe { self.get(&sys::amdsmi_get_gpu_topo_numa_affinity) }?;
        Ok(node.and_then(|node| node.try_into().ok()))
    }

    /// The way from this GPU to `peer`.
    ///
    /// # Errors
    /// If `peer` is this GPU, or AMD SMI fails.
    #[doc(
        alias = "amdsmi_topo_get_link_type",
        alias = "amdsmi_is_P2P_accessible"
    )]
    pub fn route_to(&self, peer: &Self) -> Result<Route> {
        if self == peer {
            let message = format_args!("there is no route from {self} to itself");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let (peer, mut kind) = (peer.as_raw(), amdsmi_link_type_t::AMDSMI_LINK_TYPE_UNKNOWN);
        // SAFETY: it stores a number and an enumerator.
        let hops = self.read(|gpu, out| unsafe {
            call!(amdsmi_topo_get_link_type(gpu, peer, out, &raw mut kind))
        })?;
        // SAFETY: it stores one number.
        let weight =
            self.read(|gpu, out| unsafe { call!(amdsmi_topo_get_link_weight(gpu, peer, out)) })?;
        // SAFETY: it stores one byte.
        let access = self.read(|gpu, out: *mut u8| unsafe {
            call!(amdsmi_is_P2P_accessible(gpu, peer, out.cast()))
        })?;
        let kind = hops.and(match kind {
            amdsmi_link_type_t::AMDSMI_LINK_TYPE_PCIE => Some(LinkKind::Pcie),
            amdsmi_link_type_t::AMDSMI_LINK_TYPE_XGMI => Some(LinkKind::Xgmi),
            _ => None,
        });
        let (mut least, mut megabytes) = (0, None);
        if (kind, hops) == (Some(LinkKind::Xgmi), Some(1)) {
            // SAFETY: it stores two numbers.
            megabytes = self.read(|gpu, out| unsafe {
                call!(amdsmi_get_minmax_bandwidth_between_processors(
                    gpu,
                    peer,
                    &raw mut least,
                    out
                ))
            })?;
        }
        let megabytes = megabytes.and_then(sensor_value).filter(|&rate| rate != 0);
        Ok(Route {
            kind,
            hops: hops.and_then(number),
            weight: weight.and_then(number),
            peer_access: access.and_then(number).map(|access| access != 0),
            bandwidth: megabytes.map(|rate| BytesPerSecond(u64::from(rate) * 1_000_000)),
        })
    }

    /// The identifier that all GPUs joined to it by XGMI share.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_xgmi_info")]
    pub fn xgmi_hive(&self) -> Result<Option<u64>> {
        // SAFETY: it fills in one struct.
        let info = unsafe { self.get(&sys::amdsmi_get_xgmi_info) }?;
        Ok(info
            .and_then(|info| number(info.xgmi_hive_id))
            .filter(|&hive| hive != 0))
    }

    /// Its XGMI links, or `None` if it reports on none.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(
        alias = "amdsmi_get_link_metrics",
        alias = "amdsmi_get_gpu_xgmi_link_status"
    )]
    pub fn xgmi_links(&self) -> Result<Option<Vec<XgmiLink>>> {
        // SAFETY: it fills in one struct, which fits.
        let raw = self.read(|gpu, out: *mut RawStruct| unsafe {
            call!(amdsmi_get_link_metrics(gpu, out.cast()))
        })?;
        let Some(raw) = raw else {
            return Ok(None);
        };
        // SAFETY: it fills in one struct.
        let states = unsafe { self.get(&sys::amdsmi_get_gpu_xgmi_link_status) }?;
        let layout = Layout::installed()?;
        let link = |port: usize| {
            let start = layout.link(&raw, port);
            let gigabits =
                |field| sensor_value(raw.u32_at(start + field)).filter(|&rate| rate != 0);
            let rate = |field| Some(BytesPerSecond(u64::from(gigabits(field)?) * 125_000_000));
            let total = |field| {
                number(raw.u64_at(start + field))?
                    .checked_mul(1024)
                    .map(Bytes)
            };
            let peer = number(raw.u64_at(start + offset_of!(RawLink, bdf)));
            XgmiLink {
                port,
                peer: peer.filter(|&bits| bits != 0).map(PciAddress::from_raw),
                up: match states.and_then(|states| states.status.get(port).copied()) {
                    Some(LinkStatus::AMDSMI_XGMI_LINK_UP) => Some(true),
                    Some(LinkStatus::AMDSMI_XGMI_LINK_DOWN) => Some(false),
                    _ => None,
                },
                lane_bandwidth: rate(offset_of!(RawLink, bit_rate)),
                bandwidth: rate(offset_of!(RawLink, max_bandwidth)),
                read: total(offset_of!(RawLink, read)),
                written: total(offset_of!(RawLink, write)),
            }
        };
        // The count leaves out unused ports, which can lie between the others.
        let count = number(raw.u32_at(offset_of!(amdsmi_link_metrics_t, num_links))).unwrap_or(0);
        let ports = count.clamp(
            sys::AMDSMI_MAX_NUM_XGMI_LINKS,
            sys::AMDSMI_MAX_NUM_XGMI_PHYSICAL_LINK,
        );
        let exists =
            |link: &XgmiLink| link.peer.is_some() || link.up.is_some() || link.read.is_some();
        let links = Vec::from_iter((0..ports as usize).map(link).filter(exists));
        Ok((!links.is_empty()).then_some(links))
    }
}
