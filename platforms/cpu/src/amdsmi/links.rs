//! PCIe, XGMI and the routes between GPUs. XGMI joins every pair of Instincts.

use amdsmi_sys::*;
use rocm_core::Export;

use super::{
    Class, Gpu, Handle, Result, Status, UNSUPPORTED, fields, number, require_layout, version,
};
use crate::entry::{Failure, put};
use crate::pose;

pub(super) fn exports() -> Vec<Export> {
    entries!(amdsmi_sys:
        amdsmi_get_pcie_info, amdsmi_get_gpu_topo_numa_affinity, amdsmi_topo_get_link_type,
        amdsmi_topo_get_link_weight, amdsmi_is_P2P_accessible,
        amdsmi_get_minmax_bandwidth_between_processors, amdsmi_get_xgmi_info,
        amdsmi_get_gpu_xgmi_link_status, amdsmi_get_link_metrics, amdsmi_get_gpu_pci_replay_counter,
    )
}

/// Whether XGMI joins two different GPUs.
fn are_joined(gpu: Gpu, peer: Handle) -> Result<bool> {
    match Gpu::of(peer)? {
        peer if peer == gpu => Err(Status::AMDSMI_STATUS_INVAL),
        peer => Ok([gpu.class(), peer.class()] == [Class::Instinct; 2]),
    }
}

/// The GPU on each port. A port has its peer's number, so a GPU's own is unused.
fn ports(gpu: Gpu) -> [Option<Gpu>; 8] {
    std::array::from_fn(|port| {
        let joined =
            port < pose::devices().len() && are_joined(gpu, Gpu(port).handle()) == Ok(true);
        joined.then_some(Gpu(port))
    })
}

unsafe fn amdsmi_get_pcie_info(gpu: Handle, out: *mut amdsmi_pcie_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    *out = amdsmi_pcie_info_t::default();
    let (fixed, now) = (&mut out.pcie_static, &mut out.pcie_metric);
    (
        fixed.max_pcie_width,
        fixed.max_pcie_speed,
        now.pcie_width,
        now.pcie_speed,
    ) = match gpu.class() {
        Class::Integrated => (255, 0, u16::MAX, u32::MAX),
        _ => (16, 32_000, 8, 16_000),
    };
    [
        now.pcie_replay_count,
        now.pcie_l0_to_recovery_count,
        now.pcie_nak_sent_count,
        now.pcie_nak_received_count,
    ] = gpu
        .only(Class::Instinct)
        .map_or([u64::MAX; 4], |()| [1, 2, 3, 4]);
    Ok(())
}

unsafe fn amdsmi_get_gpu_pci_replay_counter(gpu: Handle, out: *mut u64) -> Result {
    let read = |gpu: Gpu| gpu.only(Class::Instinct).map(|()| 1);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_gpu_topo_numa_affinity(gpu: Handle, out: *mut i32) -> Result {
    let read = |gpu: Gpu| Ok(gpu.only(Class::Instinct).map_or(-1, |()| 0));
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_topo_get_link_type(
    gpu: Handle,
    peer: Handle,
    hops: *mut u64,
    kind: *mut amdsmi_link_type_t,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    let route = if are_joined(gpu, peer)? {
        (1, 2)
    } else {
        (2, 1)
    };
    // SAFETY: the caller passes a place for each result.
    Ok(unsafe { put(hops, route.0).and(put(kind, amdsmi_link_type_t(route.1))) }?)
}

unsafe fn amdsmi_topo_get_link_weight(gpu: Handle, peer: Handle, out: *mut u64) -> Result {
    let read = |gpu: Gpu| Ok(if are_joined(gpu, peer)? { 15 } else { 40 });
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_is_P2P_accessible(gpu: Handle, peer: Handle, out: *mut bool) -> Result {
    let read = |gpu: Gpu| are_joined(gpu, peer);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, read) }
}

unsafe fn amdsmi_get_minmax_bandwidth_between_processors(
    gpu: Handle,
    peer: Handle,
    least: *mut u64,
    most: *mut u64,
) -> Result {
    let gpu = Gpu::of(gpu)?;
    if !are_joined(gpu, peer)? {
        return Err(UNSUPPORTED);
    }
    // SAFETY: the caller passes a place for each result.
    Ok(unsafe { put(least, 50_000).and(put(most, 64_000)) }?)
}

unsafe fn amdsmi_get_xgmi_info(gpu: Handle, out: *mut amdsmi_xgmi_info_t) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    out.xgmi_hive_id = gpu.only(Class::Instinct).map_or(0, |()| 0xC0DE);
    Ok(())
}

unsafe fn amdsmi_get_gpu_xgmi_link_status(
    gpu: Handle,
    out: *mut amdsmi_xgmi_link_status_t,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    let (gpu, out) = unsafe { fields(gpu, out) }?;
    out.total_links = 8;
    out.status = ports(gpu).map(|peer| amdsmi_xgmi_link_status_type_t(peer.map_or(2, |_| 1)));
    Ok(())
}

unsafe fn amdsmi_get_link_metrics(gpu: Handle, out: *mut amdsmi_link_metrics_t) -> Result {
    let gpu = Gpu::of(gpu)?;
    require_layout()?;
    let stride = if let (26, 1 | 2, _) = version() {
        48
    } else {
        56
    };
    if out.is_null() {
        return Err(Failure::InvalidPointer.into());
    }
    // SAFETY: the caller passes a struct of this version's size.
    let bytes = unsafe { std::slice::from_raw_parts_mut(out.cast::<u8>(), 64 + 64 * stride) };
    let ports = ports(gpu);
    bytes[..4].copy_from_slice(&(ports.iter().flatten().count() as u32).to_ne_bytes());
    let gigabits = gpu
        .only(Class::Instinct)
        .map_or([0xFFFF, u32::MAX], |()| [32, 512]);
    for (link, peer) in bytes[8..].chunks_mut(stride).zip(ports) {
        let totals = |peer: Gpu| [peer.address(), 100 + peer.0 as u64, 200 + peer.0 as u64];
        let [address, read, written] = peer.map_or([u64::MAX; 3], totals);
        for (offset, value) in [(0, address), (24, read), (32, written)] {
            link[offset..][..8].copy_from_slice(&value.to_ne_bytes());
        }
        for (offset, value) in [(8, gigabits[0]), (12, gigabits[1]), (16, 2)] {
            link[offset..][..4].copy_from_slice(&value.to_ne_bytes());
        }
    }
    Ok(())
}
