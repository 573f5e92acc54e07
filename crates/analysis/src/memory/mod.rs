//! What can be known of memory.
