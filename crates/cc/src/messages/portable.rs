//! What a compilation for ThinLTO tells the link about a loop, in the bitcode.

use std::path::Path;

use backedge_ir::{Hints, Module, Request};
use serde::{Deserialize, Serialize};

use super::ledger::SourceLoop;
use crate::helper::protocol::Place;
use crate::helper::tags;

#[derive(Serialize, Deserialize)]
pub struct Portable {
    function: String,
    place: Option<Place>,
    /// Each request as its shortest pragma, and as it is written.
    pragmas: Vec<(String, Option<String>)>,
    was_nest: bool,
    is_silenced: bool,
}

impl Portable {
    /// The path of the main file is in the bitcode anyway. Of a header only the name goes there.
    pub fn new(source: &SourceLoop, main_file: &str, is_silenced: bool) -> Self {
        let shorten = |place: Place| match Path::new(&place.file).file_name() {
            Some(name) if place.file != main_file => Place { file: name.to_string_lossy().into_owned(), ..place },
            _ => place,
        };
        Self {
            function: source.function.clone(),
            place: source.place.clone().map(shorten),
            pragmas: source.asked.iter().map(|asked| (asked.request.to_string(), asked.written.clone())).collect(),
            was_nest: source.was_nest,
            is_silenced: is_silenced || source.is_silenced,
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    pub fn of(module: &Module, hints: &Hints) -> Option<Self> {
        serde_json::from_str(&tags::portable_text(module, hints)?).ok()
    }

    pub fn lists(&self, request: &Request) -> bool {
        self.pragmas.iter().any(|(shortest, _)| *shortest == request.to_string())
    }

    pub fn restore(self, source: &mut SourceLoop) {
        for asked in &mut source.asked {
            asked.written =
                self.pragmas.iter().find(|it| it.0 == asked.request.to_string()).and_then(|it| it.1.clone());
        }
        (source.function, source.place) = (self.function, self.place);
        (source.was_nest, source.is_silenced) = (self.was_nest, self.is_silenced);
    }
}
