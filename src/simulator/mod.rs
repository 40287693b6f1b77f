//! A small Azure on loopback, for the demo and the tests.
//!
//! The end-to-end tests include this folder by path, so nothing in it may refer to `crate::`.

pub mod tls;
