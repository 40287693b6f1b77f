//! Changes that no mapping names.
