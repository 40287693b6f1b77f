//! What the next apply would destroy or replace.
