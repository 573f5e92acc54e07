//! Why inputs proved nothing.

use backedge_interp::Program;

use crate::trace::End;

#[derive(Clone, Copy)]
enum Class {
    Undefined,
    TooLong,
    Open,
    Afterwards,
}

/// For each class of reason, how many inputs had it, and the words of the first.
#[derive(Default)]
pub struct Obstacles([(usize, String); 4]);

impl Obstacles {
    fn add(&mut self, class: Class, words: impl FnOnce() -> String) {
        let (count, first) = &mut self.0[class as usize];
        if *count == 0 {
            *first = words();
        }
        *count += 1;
    }

    /// A run of the source has ended so.
    pub fn note(&mut self, end: &End, source: &Program) {
        match end {
            End::Invalid(message, at) => self.add(Class::Undefined, || {
                let place = at.map(|(position, inst)| Program::place_in(&source.functions()[position], inst));
                let place = place.map(|place| format!(", in {place}")).unwrap_or_default();
                format!("the source is undefined on the inputs that were tried: {message}{place}")
            }),
            End::TooLong => self.add(Class::TooLong, || "it runs too long".into()),
            End::Open(reason) => self.add(Class::Open, || reason.clone()),
            _ => {}
        }
    }

    /// A run of the target could not be compared.
    pub fn note_afterwards(&mut self, reason: String) {
        self.add(Class::Afterwards, || reason);
    }

    /// What stopped the inputs that got furthest. Some are always undefined, so that counts only if all are.
    pub fn reason(&self) -> String {
        let first = self.0.iter().rfind(|(count, _)| *count > 0);
        first.map_or("no input was tried".into(), |(_, words)| words.clone())
    }
}
