//! `backedge cc`: each loop pragma is obeyed or gets a warning, inside one run of clang.
//!
//! The [`launcher`](launch) adds a pass plug-in to the command and becomes clang. The plug-in is a thin shim in C++, which
//! is built on first use. It starts a [helper](serve), which is this program again and makes all decisions.

mod helper;
mod invocation;
mod launcher;
mod messages;
mod plugin;

pub use helper::serve;
pub use invocation::Options;
pub use launcher::launch;
pub use plugin::plugin_for;
