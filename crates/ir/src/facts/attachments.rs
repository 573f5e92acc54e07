//! The metadata that an instruction carries, apart from its debug location.

use smallvec::SmallVec;

use crate::{EntityRef, Md, Module, Symbol};

/// The kinds of attachment that the optimizer understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MdKind {
    AbsoluteSymbol,
    AccessGroup,
    AliasScope,
    Align,
    AllocToken,
    Annotation,
    AssignId,
    Callees,
    CalleeType,
    CallSite,
    Captures,
    CoroOutsideFrame,
    Dbg,
    Dereferenceable,
    DereferenceableOrNull,
    FpMath,
    HeapAllocSite,
    InvariantGroup,
    InvariantLoad,
    Loop,
    LoopWitness,
    MakeImplicit,
    MemProf,
    Mmra,
    NoAlias,
    NoAliasAddrSpace,
    NoFpClass,
    NoFree,
    NonNull,
    NonTemporal,
    NoSanitize,
    NoUndef,
    ParallelLoopAccess,
    PcSections,
    Precise,
    PreserveAccessIndex,
    Prof,
    Range,
    SpirvDecorations,
    SrcLoc,
    StackProtector,
    Tbaa,
    TbaaStruct,
    Unpredictable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttachmentKind {
    Known(MdKind),
    Unknown(Symbol),
}

impl From<MdKind> for AttachmentKind {
    fn from(kind: MdKind) -> Self {
        Self::Known(kind)
    }
}

pub type Attachment = (AttachmentKind, Md);

id! {
    /// An interned list of attachments.
    pub struct Attachments;
}

impl Attachments {
    pub const EMPTY: Self = Self::at(0);
}

impl Default for Attachments {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Module {
    #[inline]
    pub fn intern_attachments(&self, list: &[Attachment]) -> Attachments {
        if list.is_empty() { Attachments::EMPTY } else { Attachments::new(self.attachment_lists.intern_slice(list)) }
    }

    #[inline]
    pub fn attachments(&self, list: Attachments) -> &[Attachment] {
        if list == Attachments::EMPTY { &[] } else { self.attachment_lists.get(list.index()) }
    }

    #[inline]
    pub fn attached(&self, list: Attachments, kind: impl Into<AttachmentKind>) -> Option<Md> {
        let kind = kind.into();
        self.attachments(list).iter().find(|attachment| attachment.0 == kind).map(|attachment| attachment.1)
    }

    /// The list with this kind set to `node`, or without it.
    pub fn with_attachment(&self, list: Attachments, kind: impl Into<AttachmentKind>, node: Option<Md>) -> Attachments {
        let kind = kind.into();
        if self.attached(list, kind) == node {
            return list;
        }
        let others = self.attachments(list).iter().copied().filter(|attachment| attachment.0 != kind);
        self.intern_attachments(&others.chain(node.map(|node| (kind, node))).collect::<SmallVec<[_; 8]>>())
    }
}
