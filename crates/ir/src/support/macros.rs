//! Declarations that repeat: 32-bit ids and enums of keywords.

/// A 32-bit index for which `Option` costs nothing.
///
/// An id that is handed out while threads race gets no `Ord`, so that its number cannot reach the output.
#[macro_export]
macro_rules! id {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            const fn at(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }
        }

        impl $crate::EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::at(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", stringify!($name), self.0.get() - 1)
            }
        }
    };
}

/// An enum whose variants each have one spelling in LLVM's language.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            #[inline]
            pub fn from_name(name: &[u8]) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($crate::support::macros::ascii($text),)*];
                NAMES[self as usize]
            }
        }
    };
}

pub(crate) const fn ascii(bytes: &'static [u8]) -> &'static str {
    match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => panic!("keywords are ASCII"),
    }
}
