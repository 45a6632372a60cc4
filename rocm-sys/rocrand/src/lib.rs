//! Raw bindings to ROCm's rocrand, loaded at run time.
