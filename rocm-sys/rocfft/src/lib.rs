//! Raw bindings to ROCm's rocfft, loaded at run time.
