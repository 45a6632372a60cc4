//! The environment variables that change what ROCm does.

use std::env;
use std::path::Path;

use crate::report::{Problem, Variable};

/// Every variable that starts with one of these is listed.
const PREFIXES: &str = "AMD_ AMDSMI_ GPU_ HIP_ HIPBLASLT_ HIPRTC_ HSA_ MIOPEN_ NCCL_ RCCL_ ROC_ \
                        ROCBLAS_ ROCFFT_ ROCM_ ROCR_ ROCRAND_ ROCSOLVER_ ROCSPARSE_ TENSILE_";

/// Reports get shared, so a variable with one of these in its name has its value left out.
const SECRETS: [&str; 6] = ["TOKEN", "SECRET", "PASSW", "KEY", "CREDENTIAL", "AUTH"];

/// When a variable is a problem.
#[derive(Clone, Copy)]
enum Warn {
    Never,
    WhenOn,
    WhenNoFolder,
}

const SEARCHED: &str = "is searched for ROCm";
const FILTERS: &str = "limits which GPUs HIP sees";
const MOVES_KERNELS: &str = "replaces the library's folder of kernel files";
const SERIALISES: &str = "makes calls wait for the GPU, which is slow";
const LOGS: &str = "turns on logging";

#[rustfmt::skip]
const KNOWN: &[(&str, &str, Warn)] = &[
    ("ROCM_RS_PLATFORM", "chooses what answers the ROCm calls", Warn::Never),
    ("ROCM_RS_CACHE", "moves or turns off the cache of compiled kernels", Warn::Never),
    ("ROCM_PATH", SEARCHED, Warn::WhenNoFolder),
    ("HIP_PATH", SEARCHED, Warn::WhenNoFolder),
    ("LD_LIBRARY_PATH", SEARCHED, Warn::Never),
    ("VIRTUAL_ENV", SEARCHED, Warn::Never),
    ("CONDA_PREFIX", SEARCHED, Warn::Never),
    ("LD_PRELOAD", "loads other code into every program", Warn::Never),
    ("ROCR_VISIBLE_DEVICES", FILTERS, Warn::Never),
    ("HIP_VISIBLE_DEVICES", FILTERS, Warn::Never),
    ("CUDA_VISIBLE_DEVICES", FILTERS, Warn::Never),
    ("GPU_DEVICE_ORDINAL", FILTERS, Warn::Never),
    ("HSA_OVERRIDE_GFX_VERSION",
        "makes every GPU pose as another, whose kernels may crash on it", Warn::WhenOn),
    ("HSA_XNACK", "sets whether page faults are retried, and so which kernels fit", Warn::Never),
    ("HSA_ENABLE_SDMA", "sets whether copies use the copy engines", Warn::Never),
    ("HSA_NO_SCRATCH_RECLAIM",
        "keeps kernels' scratch memory allocated, which RCCL needs on older firmware", Warn::Never),
    ("HSA_ENABLE_DXG_DETECTION",
        "sets whether ROCm looks for a GPU under WSL2; before 7.13 it must be 1", Warn::Never),
    ("ROCM_KPACK_PATH", "replaces the archives that hold the libraries' kernels", Warn::Never),
    ("HSA_CU_MASK", "limits which compute units are used", Warn::Never),
    ("GPU_MAX_HW_QUEUES", "limits how many streams run at once", Warn::Never),
    ("HIP_LAUNCH_BLOCKING", SERIALISES, Warn::WhenOn),
    ("AMD_SERIALIZE_KERNEL", SERIALISES, Warn::WhenOn),
    ("AMD_SERIALIZE_COPY", SERIALISES, Warn::WhenOn),
    ("AMD_LOG_LEVEL", LOGS, Warn::Never),
    ("ROCBLAS_LAYER", LOGS, Warn::Never),
    ("NCCL_DEBUG", LOGS, Warn::Never),
    ("ROCBLAS_TENSILE_LIBPATH", MOVES_KERNELS, Warn::WhenNoFolder),
    ("HIPBLASLT_TENSILE_LIBPATH", MOVES_KERNELS, Warn::WhenNoFolder),
    ("ROCBLAS_USE_HIPBLASLT", "sets whether rocBLAS hands GEMMs to hipBLASLt", Warn::Never),
    ("MIOPEN_FIND_MODE", "sets how MIOpen chooses convolution kernels", Warn::Never),
    ("NCCL_P2P_DISABLE", "sets whether RCCL avoids direct copies between GPUs", Warn::Never),
    ("NCCL_SOCKET_IFNAME", "chooses RCCL's network interfaces", Warn::Never),
];

/// The variables that are set, by name. Those that look like mistakes are added to `problems`.
pub(crate) fn examine(problems: &mut Vec<Problem>) -> Vec<Variable> {
    let mut set = Vec::from_iter(env::vars_os());
    set.sort();
    let mut variables = Vec::new();
    for (name, value) in set {
        let name = name.to_string_lossy().into_owned();
        let known = KNOWN.iter().find(|known| known.0 == name);
        if known.is_none() && !PREFIXES.split(' ').any(|prefix| name.starts_with(prefix)) {
            continue;
        }
        let setting = format!("{name}={}", value.display());
        problems.extend(match known {
            Some((_, effect, Warn::WhenOn)) if !value.is_empty() && value != "0" => {
                Some(Problem::warning(
                    format!("{setting} {effect}"),
                    "unset it, unless you need that",
                ))
            }
            Some((_, _, Warn::WhenNoFolder))
                if !value.is_empty() && !Path::new(&value).is_dir() =>
            {
                Some(Problem::warning(
                    format!("{setting} names no folder"),
                    "unset it, or correct it",
                ))
            }
            _ => None,
        });
        let is_secret = SECRETS.iter().any(|word| name.contains(word));
        variables.push(Variable {
            name,
            value: (!is_secret).then(|| value.to_string_lossy().into_owned()),
            effect: known.map(|known| known.1),
        });
    }
    variables
}
