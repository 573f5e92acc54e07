//! `loop-distribute`: splits each loop into as many as its dependences allow, keeping the order of its statements.

use backedge_ir::{Block, Function, Property, Request, Role, Transform};
use backedge_nest::Model;
use backedge_nest::model::Scope;
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::storage::Storage;
use backedge_nest::transform::distribute;
use backedge_nest::tree::{Loop, Node};

use super::{Snapshot, Words, replace_all};
use crate::context::{Context, Deed, Verdict};
use crate::utils::emit::Emittable;

const WORDS: Words =
    Words { done: "distributed", names: ["Distributed", "NotDistributed"], statistic: "nests distributed" };

pub fn run(func: &mut Function, cx: &mut Context) {
    let loops = func.loops();
    let snapshot = Snapshot::new(func, &loops);
    let attempt = |id| {
        let mut nest = snapshot.lift_unpinned(&[id], Some(Transform::Distribute))?;
        let mut splitter = Splitter { func: snapshot.func, model: &mut nest.model, split: Vec::new(), refusal: None };
        nest.body = splitter.nodes(&Scope::default(), nest.body);
        let Splitter { split, refusal, .. } = splitter;
        match split.contains(&loops.header(id)) {
            true => Ok((Emittable::new(snapshot.func, nest)?, split)),
            false => Err(refusal.unwrap_or(Obstacle::NothingToSplit.into())),
        }
    };
    let plans = snapshot.outermost_first(|id| {
        let (header, outcome) = (loops.header(id), attempt(id));
        if let Some(refusal) = outcome.as_ref().err().filter(|_| wish(func, header) == Some(true)) {
            cx.answer_request(
                func,
                func.loop_hints(header),
                &Verdict::Refused(Transform::Distribute, snapshot.explain(refusal.clone())),
            );
        }
        snapshot.report(cx, id, &WORDS, outcome)
    });
    replace_all(func, &loops, plans, ".part", |func, _, split, emitted| {
        for header in split.into_iter().filter(|&header| wish(func, header).is_some()).collect::<Vec<_>>() {
            cx.answer_request(func, func.loop_hints(header), &Verdict::Applied(Deed::Distributed));
            let parts = emitted.loops.iter().filter(|it| it.source == header).map(|it| it.header);
            parts.chain([header]).for_each(|part| func.mark_transformed(part, Transform::Distribute, Role::All));
        }
    });
}

fn wish(func: &Function, header: Block) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|&it| func.loop_hints(header).has(func.module, &Property::Request(Request::Distribute(it))))
}

struct Splitter<'a, 'm> {
    func: &'a Function<'m>,
    model: &'a mut Model,
    /// The headers of the loops that have been split.
    split: Vec<Block>,
    refusal: Option<Refusal>,
}

impl Splitter<'_, '_> {
    fn nodes(&mut self, scope: &Scope, nodes: Vec<Node>) -> Vec<Node> {
        let mut parts = Vec::new();
        for node in nodes {
            let Node::Loop(mut rest) = node else {
                parts.push(node);
                continue;
            };
            rest.body = self.nodes(&scope.inside(&rest), std::mem::take(&mut rest.body));
            while let Some([first, others]) = self.first_split(scope, &rest) {
                self.split.extend(Some(first.source).filter(|it| !self.split.contains(it)));
                parts.push(first.into());
                rest = others;
            }
            parts.push(rest.into());
        }
        parts
    }

    fn first_split(&mut self, scope: &Scope, whole: &Loop) -> Option<[Loop; 2]> {
        (1..whole.body.len()).filter(|_| wish(self.func, whole.source) != Some(false)).find_map(|count| {
            let mut model = self.model.clone();
            let parts =
                distribute(&mut model, scope, whole, count).map_err(|refusal| self.refusal = Some(refusal)).ok()?;
            let around = parts.clone().map(Node::from);
            // A scalar that passed from one part to the other would need an array.
            let storage = Storage::of(&model, &around, &[]).ok()?;
            (storage.stack_bytes(self.func.module) == 0).then(|| *self.model = model)?;
            Some(parts)
        })
    }
}
