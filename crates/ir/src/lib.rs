//! The IR of backedge: types, values, instructions and metadata; control flow, dominators and loops; the editor that
//! carries loop hints along; the table of facts; and the verifier.
//!
//! This crate knows nothing of LLVM's text format or of any pass.

#[macro_use]
mod support;

mod control_flow;
mod debug_info;
mod facts;
mod function;
mod hints;
mod instructions;
mod module;
mod semantics;
mod types;
mod values;
mod verify;

pub use control_flow::dominators::DomTree;
pub use control_flow::loops::{Loop, LoopForest, LoopPlaces};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use debug_info::{Fragment, SourceLocation};
pub use facts::Survivor;
pub use facts::attachments::{Attachment, AttachmentKind, Attachments, MdKind};
pub use facts::attributes::{
    AllocKind, Attr, AttrSet, AttrValue, Attribute, Attributes, ByteRanges, CaptureParts, Captures,
};
pub use facts::memory_effects::{MemoryAttribute, MemoryEffects, MemoryPlace, ReadWrite};
pub use facts::motion::{Motion, Operand};
pub use facts::tbaa;
pub use function::{
    Assembler, Assignment, Builder, CodeCopy, CopyObstacle, DebugLocation, DebugRecord, Edge, Function, InlineObstacle,
    InlinePlan, InlineTraits, Name, NewBlock, NewInst, NewLoop, PhiError, RecordId, RecordKind, Route, Terminator,
    ValueMap,
};
pub use hints::{
    Bookkeeping, Factor, HintWarning, Hints, Promise, Property, PropertyKind, Request, Role, Stray, Transform,
};
pub use instructions::call::{Call, CallSite, CallSiteData, Tail};
pub use instructions::intrinsic::{Behaviour, Intrinsic};
pub use instructions::op::{
    Access, AllocaRole, AtomicOrdering, BinaryOp, CastOp, Flags, FloatPredicate, Indices, IntPredicate, Op, RmwOp,
    SyncScope,
};
pub use module::global::{FunctionHeader, Global, GlobalId, GlobalKind, GlobalProperty, Linkage};
pub use module::metadata::{Md, MdDecoder, MdNode, MdOperand, SourceMetadata};
pub use module::symbol::{Identifier, Span, Symbol};
pub use module::{Item, Module};
pub use semantics::eval;
pub use support::entity_set::EntitySet;
pub use types::data_layout::DataLayout;
pub use types::inference::GepOffset;
pub use types::layout::Align;
pub use types::{FloatKind, FunctionType, Type, TypeData};
pub use values::constant::{Constant, ConstantExpression, InRange, InlineAssembly};
pub use values::float_classes::FloatClasses;
pub use values::int::Int;
pub use values::local_map::LocalMap;
pub use values::{Block, Inst, Value, ValueKind};
pub use verify::{VerifyError, check_operand_types, check_types, verify, verify_flow};
