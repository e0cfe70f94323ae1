//! Running out of memory is trouble, not an answer.
