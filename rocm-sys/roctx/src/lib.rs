//! Raw bindings to ROCm's roctx, loaded at run time.
