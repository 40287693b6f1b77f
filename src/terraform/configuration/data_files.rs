//! The files that `file` and its kin read.

#[derive(Default)]
pub struct DataFiles;
