//! The container that fetches the modules of a repository.
