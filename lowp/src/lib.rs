//! FP8, FP6, FP4 and MX number formats.
