//! The names that are known to be newer than ROCm 7.0.
//!
//! HIP's functions are not here: their symbol versions tell.

/// Names, under the earliest release that may have them. A final `*` stands for any text.
#[rustfmt::skip]
const NEWER: &[(&str, &str)] = &[
    // HIP: absent from 7.0's declarations, as cubecl-hip-sys 7.0.5183100 has them.
    ("7.1", "\
        hipEnableDefault hipEnableLegacyStream hipEnablePerThreadDefaultStream
        hipDeviceAttributeHostNumaId hipDeviceAttributeMaxAvailableVgprsPerThread
        hipMemLocationTypeNone hipMemLocationTypeHost* hipMemcpyFlag* hipMemcpySrcAccessOrder*
        hipMemcpyOperandType* hipMemcpyAttributes hipOffset3D hipMemcpy3DOperand
        hipMemcpy3DBatchOp hipMemcpy3DPeerParms hipDriverEntryPoint* hipMemAllocationTypeUncached
        hipLaunchMemSyncDomain* hipSyncPolicy* hipSynchronizationPolicy
        hipLaunchAttributeSynchronizationPolicy hipLaunchAttributeMemSyncDomain*"),
    ("7.2", "\
        hipLibrary_t hipKernel_t hipLibraryOption* hipLibraryHostUniversalFunctionAndDataTable
        hipLibraryBinaryIsPreserved"),
    // HIP: 7.0 has these names with other values.
    ("7.1", "\
        hipDeviceAttributePciChipId hipLaunchAttributeMax"),
    // rocBLAS, hipBLASLt, rocSPARSE and MIOpen: from their changelogs.
    ("7.1", "\
        HIPBLASLT_EPILOGUE_CLAMP_* HIPBLASLT_EPILOGUE_RELU_AUX*
        HIPBLASLT_MATMUL_DESC_EPILOGUE_ACT_ARG* rocsparse_bfloat16 rocsparse_datatype_bf16_r
        miopenConvolutionFindModeTrustVerify*"),
    ("7.2", "\
        rocblas_syrk_ex rocsparse_sptrsv* rocsparse_sptrsm* rocsparse_create_sptrs*
        rocsparse_destroy_sptrs* rocsparse_sell_get rocsparse_const_sell_get
        rocsparse_create_sell_descr rocsparse_create_const_sell_descr rocsparse_format_sell
        rocsparse_spmv_alg_sell rocsparse_spmv_alg_csr_nnzsplit
        rocsparse_spmv_input_nnz_use_starting_block_ids"),
    ("7.2.1", "\
        HIPBLASLT_EPILOGUE_SIGMOID_*"),
    // RCCL: added after 2.26.6, which is 7.0's.
    ("7.1", "\
        ncclCommShrink ncclCommWindow* ncclWindow* ncclAllReduceWithBias NCCL_WIN_* NCCL_SHRINK_*
        NCCL_CTA_POLICY_*"),
    // AMD SMI: absent from AMD's Python package amdsmi 7.0.2.
    ("7.1", "\
        amdsmi_alloc_fabric_telemetry amdsmi_fabric_telem_id_to_string
        amdsmi_free_fabric_telemetry amdsmi_get_cpu_cc6_enable amdsmi_get_cpu_core_ccd_power
        amdsmi_get_cpu_core_eff_floor_freq_limit amdsmi_get_cpu_core_floor_freq_limit
        amdsmi_get_cpu_dfc_ctrl amdsmi_get_cpu_dimm_sb_reg amdsmi_get_cpu_eff_floor_freq_limit
        amdsmi_get_cpu_enabled_commands amdsmi_get_cpu_floor_freq_limit amdsmi_get_cpu_freq_range
        amdsmi_get_cpu_pc6_enable amdsmi_get_cpu_pwr_efficiency_mode
        amdsmi_get_cpu_rail_isofreq_policy amdsmi_get_cpu_sdps_limit
        amdsmi_get_cpu_svi3_vr_controller_temp amdsmi_get_cpu_tdelta
        amdsmi_get_cpu_xgmi_pstate_range amdsmi_get_fabric_telemetry_data
        amdsmi_get_gpu_accelerator_partition_mem_alloc_mode
        amdsmi_get_gpu_compute_partition_mem_alloc_mode amdsmi_get_gpu_device_cuid
        amdsmi_get_gpu_fabric_info amdsmi_get_gpu_partition_metrics_info
        amdsmi_get_gpu_process_list_by_pid amdsmi_get_gpu_ptl_formats amdsmi_get_gpu_ptl_state
        amdsmi_get_gpu_uma_carveout_info amdsmi_get_nic_asic_info amdsmi_get_nic_bus_info
        amdsmi_get_nic_device_bdf amdsmi_get_nic_driver_info amdsmi_get_nic_fw_info
        amdsmi_get_nic_numa_info amdsmi_get_nic_port_info amdsmi_get_nic_port_statistics
        amdsmi_get_nic_processor_handles amdsmi_get_nic_rdma_dev_info
        amdsmi_get_nic_rdma_port_statistics amdsmi_get_nic_vendor_statistics
        amdsmi_get_node_handle amdsmi_get_npm_info amdsmi_get_supported_power_cap
        amdsmi_get_tray_info amdsmi_get_ttm_info amdsmi_get_vcn_busy_percent
        amdsmi_reset_ttm_pages_limit amdsmi_set_cpu_cc6_enable
        amdsmi_set_cpu_core_floor_freq_limit amdsmi_set_cpu_core_msr_floor_freq_limit
        amdsmi_set_cpu_dfc_ctrl amdsmi_set_cpu_dimm_sb_reg amdsmi_set_cpu_floor_freq_limit
        amdsmi_set_cpu_msr_floor_freq_limit amdsmi_set_cpu_pc6_enable
        amdsmi_set_cpu_rail_isofreq_policy amdsmi_set_cpu_sdps_limit
        amdsmi_set_cpu_xgmi_pstate_range amdsmi_set_gpu_accelerator_partition_mem_alloc_mode
        amdsmi_set_gpu_compute_partition_mem_alloc_mode amdsmi_set_gpu_ptl_formats
        amdsmi_set_gpu_ptl_state amdsmi_set_gpu_uma_carveout amdsmi_set_ttm_pages_limit"),
];

/// The earliest ROCm release that may have `name`, if it is known not to be 7.0.
pub(super) fn since(name: &str) -> Option<&'static str> {
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => pattern == name,
    };
    let (release, _) = NEWER
        .iter()
        .find(|(_, names)| names.split_whitespace().any(matches))?;
    Some(release)
}
