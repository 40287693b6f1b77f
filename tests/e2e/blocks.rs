//! Blocks that only Azure has, and properties that lists leave out.
