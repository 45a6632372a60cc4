//! Raw bindings to ROCm's hip, loaded at run time.
