//! The red-black trees of `std::map` and `std::set`, by the algorithms of Cormen, Leiserson, Rivest and Stein.
//!
//! A node has a colour and three links. A tree's header is a red node whose parent is the root, and whose children are
//! the first and the last node. The root's parent is the header.

use crate::code::Access;
use crate::library::Family;
use crate::machine::Machine;
use crate::shape::Leaf;
use crate::stop::Run;
use crate::value::Scalar;

const NULL: Scalar = Scalar::new(0);

/// By the word of the node that holds it.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Parent = 1,
    Left,
    Right,
}

use Link::{Left, Parent, Right};

impl Link {
    fn opposite(self) -> Self {
        if self == Left { Right } else { Left }
    }
}

pub const ROUTINES: &[Family] = &[
    (
        "_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base _ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base",
        "pp",
        |machine, request| Nodes(machine).neighbour(request.arguments[0], Right),
    ),
    (
        "_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base _ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base",
        "pp",
        |machine, request| {
            let (mut nodes, node) = (Nodes(machine), request.arguments[0]);
            if nodes.is_header(node)? { nodes.get(node, Right) } else { nodes.neighbour(node, Left) }
        },
    ),
    ("_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_", "vbppp", |machine, request| {
        let side = if request.arguments[0].bits != 0 { Left } else { Right };
        Nodes(machine).insert(request.arguments[1], request.arguments[2], side, request.arguments[3]).map(|()| NULL)
    }),
    ("_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_", "ppp", |machine, request| {
        Nodes(machine).remove(request.arguments[0], request.arguments[1]).map(|()| request.arguments[0])
    }),
];

struct Nodes<'a, 'p, 'm>(&'a mut Machine<'p, 'm>);

impl Nodes<'_, '_, '_> {
    /// It counts as a step, so that a damaged tree cannot hold up the run for ever.
    fn get(&mut self, node: Scalar, link: Link) -> Run<Scalar> {
        self.0.spend(1)?;
        let other = self.0.pointer_at(&node, link as u64)?;
        self.0.decisive(&other, "a link in a tree").map(|_| other)
    }

    fn set(&mut self, node: Scalar, link: Link, other: Scalar) -> Run {
        self.0.store(&self.0.word(&node, link as u64), self.0.pointer, &other, &Access::PLAIN)
    }

    fn is_red(&mut self, node: Scalar) -> Run<bool> {
        Ok(node.bits != 0 && self.0.load(&node, Leaf::int(32), &Access::PLAIN)?.bits == 0)
    }

    fn set_red(&mut self, node: Scalar, is_red: bool) -> Run {
        self.0.store(&node, Leaf::int(32), &(!is_red).into(), &Access::PLAIN)
    }

    /// Only the header and the root are their own grandparents, and the root is black.
    fn is_header(&mut self, node: Scalar) -> Run<bool> {
        let parent = self.get(node, Parent)?;
        Ok(self.is_red(node)? && (parent.bits == 0 || self.get(parent, Parent)?.bits == node.bits))
    }

    fn side_of(&mut self, child: Scalar, parent: Scalar) -> Run<Link> {
        Ok(if self.get(parent, Left)?.bits == child.bits { Left } else { Right })
    }

    fn outermost(&mut self, mut node: Scalar, side: Link) -> Run<Scalar> {
        loop {
            match self.get(node, side)? {
                child if child.bits == 0 => return Ok(node),
                child => node = child,
            }
        }
    }

    /// The next node on this side, or the header.
    fn neighbour(&mut self, mut node: Scalar, side: Link) -> Run<Scalar> {
        let child = self.get(node, side)?;
        if child.bits != 0 {
            return self.outermost(child, side.opposite());
        }
        loop {
            let parent = self.get(node, Parent)?;
            if self.is_header(parent)? || self.side_of(node, parent)? != side {
                return Ok(parent);
            }
            node = parent;
        }
    }

    fn attach(&mut self, parent: Scalar, link: Link, child: Scalar) -> Run {
        self.set(parent, link, child)?;
        if child.bits == 0 { Ok(()) } else { self.set(child, Parent, parent) }
    }

    /// Hangs `new` where `old` hangs.
    fn transplant(&mut self, old: Scalar, new: Scalar, header: Scalar) -> Run {
        let parent = self.get(old, Parent)?;
        let link = if parent.bits == header.bits { Parent } else { self.side_of(old, parent)? };
        self.attach(parent, link, new)
    }

    /// Moves the node down on this side.
    fn rotate(&mut self, node: Scalar, side: Link, header: Scalar) -> Run {
        let riser = self.get(node, side.opposite())?;
        let inner = self.get(riser, side)?;
        self.attach(node, side.opposite(), inner)?;
        self.transplant(node, riser, header)?;
        self.attach(riser, side, node)
    }

    fn insert(&mut self, node: Scalar, parent: Scalar, side: Link, header: Scalar) -> Run {
        let is_first = parent.bits == header.bits;
        for end in [Left, Right] {
            self.set(node, end, NULL)?;
            if is_first || (end == side && self.get(header, end)?.bits == parent.bits) {
                self.set(header, end, node)?;
            }
        }
        self.attach(parent, if is_first { Parent } else { side }, node)?;
        self.set_red(node, true)?;
        self.part_reds(node, header)?;
        let root = self.get(header, Parent)?;
        self.set_red(root, false)
    }

    /// Goes up from a red node until it has no red parent.
    fn part_reds(&mut self, mut node: Scalar, header: Scalar) -> Run {
        loop {
            let mut parent = self.get(node, Parent)?;
            if parent.bits == header.bits || !self.is_red(parent)? {
                return Ok(());
            }
            let grandparent = self.get(parent, Parent)?;
            let side = self.side_of(parent, grandparent)?;
            let uncle = self.get(grandparent, side.opposite())?;
            self.set_red(grandparent, true)?;
            if !self.is_red(uncle)? {
                if self.side_of(node, parent)? != side {
                    self.rotate(parent, side, header)?;
                    parent = node;
                }
                self.set_red(parent, false)?;
                return self.rotate(grandparent, side.opposite(), header);
            }
            self.set_red(parent, false)?;
            self.set_red(uncle, false)?;
            node = grandparent;
        }
    }

    fn remove(&mut self, node: Scalar, header: Scalar) -> Run {
        let (left, right) = (self.get(node, Left)?, self.get(node, Right)?);
        // The node that leaves its place has at most one child, which takes that place.
        let leaver = if left.bits != 0 && right.bits != 0 { self.outermost(right, Left)? } else { node };
        let heir = if right.bits == 0 { left } else { self.get(leaver, Right)? };
        let (mut parent, was_red) = (self.get(leaver, Parent)?, self.is_red(leaver)?);
        self.transplant(leaver, heir, header)?;
        if leaver.bits != node.bits {
            self.transplant(node, leaver, header)?;
            for side in [Left, Right] {
                let child = self.get(node, side)?;
                self.attach(leaver, side, child)?;
            }
            let is_red = self.is_red(node)?;
            self.set_red(leaver, is_red)?;
            parent = if parent.bits == node.bits { leaver } else { parent };
        }
        if !was_red {
            self.add_black(heir, parent, header)?;
        }
        let root = self.get(header, Parent)?;
        [Left, Right].into_iter().try_for_each(|end| {
            let outermost = if root.bits == 0 { header } else { self.outermost(root, end)? };
            self.set(header, end, outermost)
        })
    }

    /// Mends the paths through `node`, which may be null, when they have one black node too few.
    fn add_black(&mut self, mut node: Scalar, mut parent: Scalar, header: Scalar) -> Run {
        while parent.bits != header.bits && !self.is_red(node)? {
            let side = self.side_of(node, parent)?;
            let sibling = self.get(parent, side.opposite())?;
            let (near, far) = (self.get(sibling, side)?, self.get(sibling, side.opposite())?);
            if self.is_red(sibling)? {
                self.rotate_with_colours(parent, side, header)?;
            } else if self.is_red(far)? {
                self.rotate_with_colours(parent, side, header)?;
                return self.set_red(far, false);
            } else if self.is_red(near)? {
                self.rotate_with_colours(sibling, side.opposite(), header)?;
            } else {
                self.set_red(sibling, true)?;
                (node, parent) = (parent, self.get(parent, Parent)?);
            }
        }
        if node.bits == 0 { Ok(()) } else { self.set_red(node, false) }
    }

    /// A rotation in which the two nodes also swap their colours.
    fn rotate_with_colours(&mut self, node: Scalar, side: Link, header: Scalar) -> Run {
        let riser = self.get(node, side.opposite())?;
        let colours = (self.is_red(node)?, self.is_red(riser)?);
        self.set_red(riser, colours.0)?;
        self.set_red(node, colours.1)?;
        self.rotate(node, side, header)
    }
}
