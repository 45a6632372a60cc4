//! The bindings and [`Layout`], against the recorded layout of every version.

use std::collections::BTreeMap;

use super::*;

/// An offset and a size.
type Place = (usize, usize);

fn size_of_field<S, F>(_: fn(&S) -> &F) -> usize {
    size_of::<F>()
}

macro_rules! places {
    ($($type:ident: $($($field:ident).+),*;)*) => {
        [$((stringify!($type), (0, size_of::<$type>())), $((
            concat!(stringify!($type) $(, ".", stringify!($field))+),
            (offset_of!($type, $($field).+), size_of_field(|it: &$type| &it$(.$field)+)),
        ),)*)*]
    };
}

fn in_bindings() -> BTreeMap<&'static str, Place> {
    BTreeMap::from(places! {
        amdsmi_asic_info_t: market_name, vendor_id, vendor_name, device_id, rev_id, asic_serial,
            oam_id, num_of_compute_units, target_graphics_version;
        amdsmi_board_info_t: model_number, product_serial, product_name;
        amdsmi_driver_info_t: driver_version;
        amdsmi_vbios_info_t: part_number, version;
        amdsmi_kfd_info_t: current_partition_id;
        amdsmi_vram_info_t: vram_type, vram_vendor, vram_bit_width, vram_max_bandwidth;
        amdsmi_engine_usage_t: gfx_activity, umc_activity, mm_activity;
        amdsmi_power_info_t: socket_power, current_socket_power, average_socket_power, gfx_voltage,
            soc_voltage, mem_voltage;
        amdsmi_power_cap_info_t: power_cap, default_power_cap, min_power_cap, max_power_cap;
        amdsmi_clk_info_t: clk, min_clk, max_clk;
        amdsmi_gpu_metrics_t: throttle_status, indep_throttle_status;
        amdsmi_violation_status_t: acc_counter, acc_prochot_thrm, acc_ppt_pwr, acc_socket_thrm,
            acc_vr_thrm, acc_hbm_thrm, acc_gfx_clk_below_host_limit, per_prochot_thrm, per_ppt_pwr,
            per_socket_thrm, per_vr_thrm, per_hbm_thrm, per_gfx_clk_below_host_limit,
            active_prochot_thrm, active_ppt_pwr, active_socket_thrm, active_vr_thrm,
            active_hbm_thrm, active_gfx_clk_below_host_limit, acc_gfx_clk_below_host_limit_pwr,
            acc_gfx_clk_below_host_limit_thm, acc_low_utilization,
            acc_gfx_clk_below_host_limit_total, per_gfx_clk_below_host_limit_pwr,
            per_gfx_clk_below_host_limit_thm, per_low_utilization,
            per_gfx_clk_below_host_limit_total, active_gfx_clk_below_host_limit_pwr,
            active_gfx_clk_below_host_limit_thm, active_low_utilization,
            active_gfx_clk_below_host_limit_total;
        amdsmi_error_count_t: correctable_count, uncorrectable_count, deferred_count;
        amdsmi_retired_page_record_t: page_address, page_size, status;
        amdsmi_pcie_info_t: pcie_static.max_pcie_width, pcie_static.max_pcie_speed,
            pcie_metric.pcie_width, pcie_metric.pcie_speed, pcie_metric.pcie_replay_count,
            pcie_metric.pcie_l0_to_recovery_count, pcie_metric.pcie_nak_sent_count,
            pcie_metric.pcie_nak_received_count;
        amdsmi_xgmi_info_t: xgmi_hive_id;
        amdsmi_xgmi_link_status_t: total_links, status;
        amdsmi_link_metrics_t: num_links, links;
        amdsmi_proc_info_t: name, pid, mem, engine_usage.gfx, engine_usage.enc,
            memory_usage.gtt_mem, memory_usage.cpu_mem, memory_usage.vram_mem, container_name,
            cu_occupancy;
        amdsmi_evt_notification_data_t: processor_handle, event, message;
        amdsmi_version_t: major, minor, release;
        amdsmi_link_metrics_t__links: bdf, bit_rate, max_bandwidth, link_type, read, write;
    })
}

/// Links that lie `stride` bytes apart, as a call leaves them.
fn links(stride: usize) -> RawStruct {
    let mut links = RawStruct([RawStruct::BLANK; _]);
    for link in links.0[8..].chunks_mut(stride).take(8) {
        // Each field holds the number of XGMI, to mislead a guess.
        for word in link[..40].chunks_mut(4) {
            word.copy_from_slice(&2u32.to_ne_bytes());
        }
    }
    links
}

#[test]
fn every_field_is_read_where_each_version_puts_it() {
    let bindings = in_bindings();
    let table = include_str!("../../tests/layouts/fields.txt").lines();
    let mut rows = table
        .filter(|row| !row.starts_with('#'))
        .map(str::split_whitespace);
    let pair = |text: &str, separator| -> Place {
        let (first, second) = text.split_once(separator).unwrap();
        (first.parse().unwrap(), second.parse().unwrap())
    };
    let versions = Vec::from_iter(rows.next().unwrap().skip(1).map(|it| pair(it, '.')));
    assert_eq!(rows.clone().count(), bindings.len());
    for mut row in rows {
        let name = row.next().unwrap();
        let (offset, size) = bindings[name];
        assert_eq!(row.clone().count(), versions.len(), "{name}");
        for (&(major, minor), cell) in versions.iter().zip(row) {
            let (layout, place) = (Layout::of(major as _, minor as _).unwrap(), pair(cell, '+'));
            let is_right = match name {
                "amdsmi_gpu_metrics_t.indep_throttle_status" => {
                    place == (layout.throttle_reasons(), size)
                }
                "amdsmi_link_metrics_t.links" => place.0 == offset,
                "amdsmi_link_metrics_t__links" => layout.link(&links(place.1), 1) == 8 + place.1,
                // These come in arrays.
                "amdsmi_proc_info_t" | "amdsmi_retired_page_record_t" => place.1 == size,
                _ if name.contains('.') => place == (offset, size),
                _ => place.1 <= size + 1024,
            };
            assert!(is_right, "{name} is at {cell} in {major}.{minor}");
        }
    }
}

#[test]
fn both_sizes_of_link_are_told_apart_where_a_version_has_both() {
    for (minor, stride) in [(1, 48), (1, 56), (2, 48), (2, 56)] {
        assert_eq!(Layout(26, minor).link(&links(stride), 3), 8 + 3 * stride);
    }
}
