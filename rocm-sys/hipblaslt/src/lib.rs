//! Raw bindings to ROCm's hipblaslt, loaded at run time.
