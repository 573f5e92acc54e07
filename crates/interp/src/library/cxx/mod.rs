//! The parts of libstdc++'s containers that are compiled into the library, on the layouts that its ABI fixes.

mod hashing;
mod strings;
mod trees;

use super::Routine;

pub fn routine(name: &str) -> Option<Routine> {
    match strings::member(name) {
        Some(member) => Routine::among(&[strings::MEMBERS], |known, _| known == member),
        None => Routine::among(&[hashing::ROUTINES, trees::ROUTINES], |known, _| known == name),
    }
}
