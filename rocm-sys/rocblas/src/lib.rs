//! Raw bindings to ROCm's rocblas, loaded at run time.
