//! The changes that a pass can make to a loop's hints. None loses a request that has not been carried out, and none adds
//! a promise.

use super::{Bookkeeping, Hints, Promise, Property, PropertyKind, Request, Role, Transform};
use crate::{Block, Function, Md, MdOperand};

/// What the names of the properties that we make up for ourselves start with.
const OWN_PREFIX: &str = "backedge.";

impl Function<'_> {
    /// Records that the transformation has been done to this loop, or to the one that it is a copy of, and has left it in
    /// this role. It is not transformed again unless a follow-up says so.
    pub fn mark_transformed(&mut self, header: Block, transform: Transform, role: Role) {
        let (module, own) = (self.module, self.loop_hints(header));
        let hints = match own.follow_ups(module, transform, role) {
            None => own.after(module, transform, None).with(transform.never().node(module)),
            follow_ups => own.after(module, transform, follow_ups),
        };
        self.store_hints(header, hints);
    }

    /// Gives an inner loop what the loop around it, which had the hints `asking`, names for its role in a transformation.
    pub fn apply_follow_ups(&mut self, header: Block, asking: &Hints, transform: Transform, role: Role) {
        let follow_ups = asking.follow_ups(self.module, transform, role);
        self.store_hints(header, self.loop_hints(header).after(self.module, transform, follow_ups));
    }

    pub fn drop_promise(&mut self, header: Block, promise: Promise) {
        self.store_hints(header, self.loop_hints(header).without_promise(self.module, promise));
    }

    /// Adds a property that promises nothing.
    pub fn add_hint(&mut self, header: Block, property: Md) {
        assert_ne!(PropertyKind::of(self.module, MdOperand::Node(property)), PropertyKind::Promise);
        self.store_hints(header, self.loop_hints(header).clone().with(property));
    }

    /// Removes a property of our own making, such as a stamp.
    pub fn remove_own_hint(&mut self, header: Block, name: &str) {
        assert!(name.starts_with(OWN_PREFIX), "'{name}' is the user's");
        let unwanted = Property::Request(Request::Other(name.into()));
        self.store_hints(header, self.loop_hints(header).without(self.module, |property| *property == unwanted));
    }

    /// Sets or removes the estimate of how often the header runs each time that the loop is entered.
    pub fn set_estimated_trip_count(&mut self, header: Block, count: Option<u64>) {
        let (module, own) = (self.module, self.loop_hints(header));
        if own.estimated_trip_count(module) != count {
            let others =
                own.without(module, |it| matches!(it, Property::Bookkeeping(Bookkeeping::EstimatedTripCount(_))));
            let estimate = count.map(|count| Property::trip_count_node(module, count));
            self.store_hints(header, estimate.into_iter().fold(others, Hints::with));
        }
    }

    /// Replaces all hints of a loop, for a tool that speaks for the front end. A lint keeps it out of the passes.
    pub fn overrule_hints(&mut self, header: Block, hints: Hints) {
        self.lift_edge_data();
        self.store_hints(header, hints);
    }

    fn store_hints(&mut self, header: Block, hints: Hints) {
        let tag = self.loop_tag(header);
        self.hints.loops[tag] = hints;
        self.version += 1;
    }
}
