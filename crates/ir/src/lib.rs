//! The IR of backedge: types, values, instructions and metadata; control flow, dominators and loops; the editor that
//! carries loop hints along; the table of facts; and the verifier.
//!
//! This crate knows nothing of LLVM's text format or of any pass.

#[macro_use]
mod macros;

mod attachments;
mod attributes;
mod call;
mod call_traits;
mod constant;
mod data_layout;
mod debug_info;
mod dominators;
mod effects;
mod entity_set;
pub mod eval;
mod facts;
mod function;
mod global;
mod hints;
mod int;
mod intern;
mod intrinsic;
mod layout;
mod loops;
mod memory_effects;
mod metadata;
mod module;
mod op;
mod symbol;
pub mod tbaa;
mod types;
mod typing;
mod value;
mod verify;

pub use attachments::{Attachment, AttachmentKind, Attachments, MdKind};
pub use attributes::{Attr, AttrSet, AttrValue, Attribute, Attributes};
pub use call::{Call, CallSite, CallSiteData, Tail};
pub use constant::{Constant, ConstantExpression, InRange, InlineAssembly};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use data_layout::DataLayout;
pub use debug_info::{Fragment, SourceLocation};
pub use dominators::DomTree;
pub use entity_set::EntitySet;
pub use facts::{Motion, Survivor};
pub use function::{
    Assembler, Assignment, Builder, CodeCopy, DebugLocation, DebugRecord, Edge, Function, Name, NewInst, PhiError,
    RecordId, RecordKind, Route, Terminator, ValueMap,
};
pub use global::{FunctionHeader, Global, GlobalId, GlobalKind, GlobalProperty, Linkage};
pub use hints::{HintWarning, Hints, PropertyKind};
pub use int::Int;
pub use intrinsic::{Behaviour, Intrinsic};
pub use layout::Align;
pub use loops::{Loop, LoopForest};
pub use memory_effects::{MemoryEffects, ReadWrite};
pub use metadata::{Md, MdDecoder, MdNode, MdOperand, SourceMetadata};
pub use module::{Item, Module};
pub use op::{
    Access, AllocaRole, AtomicOrdering, BinaryOp, CastOp, Flags, FloatPredicate, Indices, IntPredicate, Op, RmwOp,
    SyncScope,
};
pub use symbol::{Identifier, Span, Symbol};
pub use types::{FloatKind, FunctionType, Type, TypeData};
pub use typing::GepOffset;
pub use value::{Block, Inst, Value, ValueKind};
pub use verify::{VerifyError, check_operand_types, check_types, verify, verify_flow};
