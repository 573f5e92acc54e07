//! What can be known of values.
