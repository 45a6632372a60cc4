//! Raw bindings to ROCm's miopen, loaded at run time.
