//! Conversion to and from small floats on the device.
