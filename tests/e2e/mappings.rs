//! Values that are put together, or lie in another resource.
