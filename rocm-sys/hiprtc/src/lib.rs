//! Raw bindings to ROCm's hiprtc, loaded at run time.
