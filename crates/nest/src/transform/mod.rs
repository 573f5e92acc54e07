//! Transformations of the tree. Each that changes the order of statements goes through
//! [`check_order`](crate::dependence::check_order), and none changes what a statement computes.
//!
//! One that is refused may have added symbols and arrays to the model, so a caller that goes on tries it on a copy.

mod lanes;
mod reorder;
mod stage;
mod tile;
mod vector;

pub use lanes::{Lanes, run_in_lanes};
pub use reorder::{distribute, fuse, permute};
pub use stage::{pack, replace_scalars};
pub use tile::strip_mine;
pub use vector::{has_vector_form, is_sqrt};

use crate::model::{ArrayId, ArrayKind, Model, Scope};
use crate::obstacle::Refusal;
use crate::poly::Symbol;
use crate::tree::{self, Loop, Node};

/// Replaces each outermost loop that `is_wanted` with what `edit` makes of it.
pub fn edit_loops(
    scope: &Scope,
    nodes: &mut Vec<Node>,
    is_wanted: &impl Fn(&Loop) -> bool,
    edit: &mut impl FnMut(&Scope, Loop) -> Result<Vec<Node>, Refusal>,
) -> Result<(), Refusal> {
    for node in std::mem::take(nodes) {
        match node {
            Node::Loop(inner) if is_wanted(&inner) => nodes.extend(edit(scope, inner)?),
            Node::Loop(mut inner) => {
                edit_loops(&scope.inside(&inner), &mut inner.body, is_wanted, edit)?;
                nodes.push(inner.into());
            }
            Node::Lanes { lanes, condition, mut all, some } => {
                edit_loops(scope, &mut all, is_wanted, edit)?;
                nodes.push(Node::Lanes { lanes, condition, all, some });
            }
            Node::Statement(_) => nodes.push(node),
        }
    }
    Ok(())
}

/// A copy of a loop's body for other iterations of it. The scalars that are private to the loop are its own.
fn copy_body(model: &mut Model, original: &Loop) -> Vec<Node> {
    let (mut body, mut renamed) = (original.body.clone(), Vec::<(ArrayId, ArrayId)>::new());
    for node in &mut body {
        node.rewrite_accesses(&mut |access| {
            let kind = model.arrays[access.array].kind.clone();
            let is_private =
                matches!(&kind, ArrayKind::Temporary { shared_over, .. } if !shared_over.contains(&original.variable));
            let known = renamed.iter().find(|it| it.0 == access.array).map(|it| it.1);
            if let Some(new) =
                known.or_else(|| (is_private && access.mentions(original.variable)).then(|| model.add_array(kind)))
            {
                renamed.push((access.array, new));
                access.array = new;
            }
        });
    }
    renumber(model, &mut body);
    body
}

fn renumber(model: &mut Model, nodes: &mut [Node]) {
    for node in nodes {
        node.rewrite(&mut |node| {
            if let Node::Statement(statement) = node {
                statement.id = model.statement_id();
            }
        });
    }
}

/// Notes which scalars pass between the parts into which a loop over this variable has been distributed.
fn note_shared_scalars(model: &mut Model, variable: Symbol, nodes: &[Node]) {
    let mut seen: Vec<(ArrayId, *const Loop)> = Vec::new();
    for part in tree::loops(nodes).into_iter().filter(|it| it.variable == variable) {
        for (access, _) in tree::accesses(&part.body) {
            let is_shared = seen.iter().any(|it| it.0 == access.array && !std::ptr::eq(it.1, part));
            if let ArrayKind::Temporary { shared_over, .. } = &mut model.arrays[access.array].kind
                && is_shared
                && !shared_over.contains(&variable)
            {
                shared_over.push(variable);
            }
            seen.push((access.array, part));
        }
    }
}

/// For a loop that takes another variable: what passes between it and the other parts of the old one still does.
fn share_scalars_alike(model: &mut Model, old: Symbol, new: Symbol) {
    for array in model.arrays.values_mut() {
        if let ArrayKind::Temporary { shared_over, .. } = &mut array.kind
            && shared_over.contains(&old)
            && !shared_over.contains(&new)
        {
            shared_over.push(new);
        }
    }
}
