//! Raw bindings to ROCm's rocsolver, loaded at run time.
