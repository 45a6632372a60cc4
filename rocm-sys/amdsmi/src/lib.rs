//! Raw bindings to ROCm's amdsmi, loaded at run time.
