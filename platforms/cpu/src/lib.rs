//! The ROCm C interface on the host, with checks.
