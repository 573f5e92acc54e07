//! What the sanitizers that will instrument a function forbid. A change that is harmless to the program alone can still
//! make one of them report a fault that is not there.

use crate::{Attr, Function};

impl Function<'_> {
    /// Whether a load that the program does not make may be reported or may trap, even if its bytes can be read.
    #[inline]
    pub fn checks_every_load(&self) -> bool {
        use Attr::{SanitizeAddress, SanitizeHwAddress, SanitizeMemTag, SanitizeThread, SanitizeType};
        let sanitizers = [SanitizeAddress, SanitizeHwAddress, SanitizeMemTag, SanitizeThread, SanitizeType];
        self.module.has_any_attr(self.header().attributes.function, &sanitizers)
    }

    /// Whether `!tbaa` tags say what is to be checked, and so promise nothing.
    #[inline]
    pub fn checks_types(&self) -> bool {
        self.has_attr(Attr::SanitizeType)
    }

    /// Whether uninitialized bits are reported where they reach a branch, a switch, an index or a call.
    #[inline]
    pub fn checks_initialization(&self) -> bool {
        self.has_attr(Attr::SanitizeMemory)
    }
}
