//! Loop nests as trees: lifting, exact dependences, transformations and the cost model. This crate plans, and never edits IR.
//!
//! [`lift`] makes a [`Nest`] of some loops. The functions of [`transform`] rearrange its tree, each under the one check in
//! [`dependence`], and [`plan`] chooses among them. [`storage`] then finds room for its scalars, and a pass emits it.

pub mod dependence;
pub mod lift;
pub mod model;
pub mod obstacle;
pub mod parameters;
pub mod plan;
pub mod poly;
pub mod print;
pub mod query;
mod solver;
pub mod storage;
pub mod transform;
pub mod tree;

pub use model::{Model, Nest};
