//! The metadata that an instruction carries, apart from its debug location.

use smallvec::SmallVec;

use crate::{EntityRef, Md, Module, Symbol};

keywords! {
    /// The kinds of attachment that the optimizer understands.
    pub enum MdKind {
        AccessGroup = b"llvm.access.group",
        AliasScope = b"alias.scope",
        Align = b"align",
        Annotation = b"annotation",
        AssignId = b"DIAssignID",
        Dbg = b"dbg",
        Dereferenceable = b"dereferenceable",
        DereferenceableOrNull = b"dereferenceable_or_null",
        FpMath = b"fpmath",
        InvariantGroup = b"invariant.group",
        InvariantLoad = b"invariant.load",
        Loop = b"llvm.loop",
        LoopWitness = b"backedge.in_loop",
        Mmra = b"mmra",
        NoAlias = b"noalias",
        NoFpClass = b"nofpclass",
        NonNull = b"nonnull",
        NonTemporal = b"nontemporal",
        NoSanitize = b"nosanitize",
        NoUndef = b"noundef",
        ParallelLoopAccess = b"llvm.mem.parallel_loop_access",
        Prof = b"prof",
        Range = b"range",
        SrcLoc = b"srcloc",
        Tbaa = b"tbaa",
        TbaaStruct = b"tbaa.struct",
        Unpredictable = b"unpredictable",
    }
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
