//! What has become of requests.

use backedge_ir::{Hints, Md, Module, PropertyKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// What has become of each property of each loop id of the input.
#[derive(Default)]
pub struct Verdicts {
    said: FxHashMap<(Option<Md>, Md), Result<String, String>>,
    pub survivors: FxHashSet<(Option<Md>, Md)>,
}

impl Verdicts {
    pub fn record(&mut self, module: &Module, hints: &Hints, family: &str, outcome: Result<&str, &str>) {
        let origin = hints.origin();
        for request in hints.of_kind(module, PropertyKind::Request) {
            if module.md_tag(request).is_some_and(|name| name.starts_with(family.as_bytes())) {
                // One copy of a loop that was refused matters more than others that were not.
                if self.get(origin, request).is_none_or(|verdict| verdict.is_ok()) {
                    self.said.insert((origin, request), outcome.map(str::to_owned).map_err(str::to_owned));
                }
            }
        }
    }

    pub fn get(&self, origin: Option<Md>, request: Md) -> Option<Result<&str, &str>> {
        self.said.get(&(origin, request)).map(|verdict| verdict.as_deref().map_err(String::as_str))
    }
}
