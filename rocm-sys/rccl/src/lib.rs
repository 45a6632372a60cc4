//! Raw bindings to ROCm's rccl, loaded at run time.
