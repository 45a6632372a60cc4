//! Plain CPU mathematics, error bounds and strategies for testing GPU code.
