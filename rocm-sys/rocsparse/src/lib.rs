//! Raw bindings to ROCm's rocsparse, loaded at run time.
