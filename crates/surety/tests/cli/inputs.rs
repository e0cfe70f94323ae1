//! Files as other tools and editors write them.
