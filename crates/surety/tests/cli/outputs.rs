//! `-o` loses nothing.
