// Moves each marked nest into a function of its own, so that the fallback does not share its frame and its registers.
//
// That is done last, when LLVM's passes have used all that the function knows. They may have copied, merged or lost the
// marks, so what lies between two is moved only if it still has one way in.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

namespace backedge {
using namespace llvm;

class Outliner {
public:
  explicit Outliner(Function &F)
      : F(F), BeginKind(F.getContext().getMDKindID("backedge.nest.begin")),
        EndKind(F.getContext().getMDKindID("backedge.nest.end")) {}

  /// Whether the function has changed.
  bool run() {
    SmallVector<Instruction *> Marks;
    for (Instruction &Inst : instructions(F))
      if (Inst.hasMetadata(BeginKind) || Inst.hasMetadata(EndKind))
        Marks.push_back(&Inst);
    for (Instruction *Mark : Marks) {
      (Mark->hasMetadata(BeginKind) ? Begins : Ends).insert(Mark->getParent()->splitBasicBlock(Mark));
      Mark->eraseFromParent();
    }
    // A call in a funclet would have to name it.
    if (!F.hasPersonalityFn() || !isScopedEHPersonality(classifyEHPersonality(F.getPersonalityFn())))
      for (BasicBlock *Begin : Begins)
        if (Blocks Region = regionFrom(*Begin); !Region.empty())
          extract(Region);
    return !Marks.empty();
  }

private:
  using Blocks = SetVector<BasicBlock *>;

  /// Empty unless each path comes to an end mark, and all that it allocates is freed by then.
  Blocks regionFrom(BasicBlock &Begin) const {
    Blocks Region;
    Region.insert(&Begin);
    for (size_t Next = 0; Next < Region.size(); ++Next) {
      BasicBlock *Block = Region[Next];
      if (any_of(*Block, isTiedToFrame) || (Next > 0 && any_of(*Block, IsaPred<AllocaInst>)))
        return {};
      for (BasicBlock *Successor : successors(Block)) {
        if (Begins.contains(Successor))
          return {};
        if (!Ends.contains(Successor))
          Region.insert(Successor);
      }
    }
    return Region;
  }

  /// An intrinsic or assembly with no variable input, as for `__builtin_return_address`, may ask about the frame.
  static bool isTiedToFrame(const Instruction &Inst) {
    const auto *Call = dyn_cast<CallBase>(&Inst);
    if (!Call || Call->getIntrinsicID() == Intrinsic::stacksave)
      return isa<ReturnInst>(Inst);
    const bool HasInput = any_of(Call->args(), IsaPred<Instruction, Argument, GlobalValue>);
    const bool AsksCompiler = (isa<IntrinsicInst>(Call) || Call->isInlineAsm()) && !Call->getType()->isVoidTy();
    return Call->isLifetimeStartOrEnd() || (AsksCompiler && !HasInput);
  }

  void extract(const Blocks &Region) {
    CodeExtractor Extractor(Region.getArrayRef(), /*DT=*/nullptr, /*AggregateArgs=*/false, /*BFI=*/nullptr,
                            /*BPI=*/nullptr, /*AC=*/nullptr, /*AllowVarArgs=*/false, /*AllowAlloca=*/true,
                            /*AllocationBlock=*/nullptr, "nest");
    // The extractor would take along each local array of the analysed function that only the region uses, even one that
    // keeps its contents from one run of the region to the next.
    const std::unique_ptr<Function> Empty(
        Function::Create(F.getFunctionType(), GlobalValue::ExternalLinkage, F.getAddressSpace()));
    Function *Nest = Extractor.extractCodeRegion(CodeExtractorAnalysisCache(*Empty));
    if (!Nest)
      return;
    Nest->removeFnAttr(Attribute::AlwaysInline);
    Nest->addFnAttr(Attribute::NoInline);
    Nest->setComdat(F.getComdat());
    Nest->setSection(F.getSection());
    moveBuffersToFrame(*Nest, *Region.front());
  }

  /// A frame of fixed size needs no base pointer.
  static void moveBuffersToFrame(Function &Nest, BasicBlock &Begin) {
    for (Instruction &Inst : make_early_inc_range(Begin))
      if (isa<AllocaInst>(Inst) && isa<Constant>(Inst.getOperand(0)))
        Inst.moveBefore(Nest.getEntryBlock(), Nest.getEntryBlock().begin());
  }

  Function &F;
  unsigned BeginKind, EndKind;
  /// The blocks that follow the marks.
  Blocks Begins, Ends;
};
} // namespace backedge
