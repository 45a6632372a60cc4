//! The installed ROCm libraries.
