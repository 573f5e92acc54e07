// What only LLVM knows about a function.
#pragma once

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CodeMetrics.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/JSON.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

namespace backedge {
using namespace llvm;

/// The analyses are our own: what LLVM's have been asked before can change their answers, and so the code.
inline json::Value measure(Function &F, ArrayRef<BasicBlock *> Headers, FunctionAnalysisManager &Analyses) {
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  AssumptionCache Assumptions(F);
  ScalarEvolution Evolution(F, Analyses.getResult<TargetLibraryAnalysis>(F), Assumptions, Dominators, Loops);
  json::Array Measures;
  for (BasicBlock *Header : Headers) {
    json::Object Measure;
    if (Loop *L = Loops.getLoopFor(Header)) {
      SmallVector<BasicBlock *> Exiting;
      L->getExitingBlocks(Exiting);
      SmallPtrSet<const Value *, 32> Ephemeral;
      CodeMetrics::collectEphemeralValues(L, &Assumptions, Ephemeral);
      UnrollCostEstimator Cost(L, Analyses.getResult<TargetIRAnalysis>(F), Ephemeral, 2);
      if (unsigned Most = Evolution.getSmallConstantMaxTripCount(L))
        Measure["most_trips"] = Most;
      Measure["is_exact"] = any_of(Exiting, [&](BasicBlock *It) { return Evolution.getSmallConstantTripCount(L, It); });
      Measure["size"] = Cost.canUnroll() ? Cost.getRolledLoopSize() : 0;
    }
    Measures.push_back(std::move(Measure));
  }
  return Measures;
}

inline json::Value describeTarget(const TargetTransformInfo &Target) {
  using Info = TargetTransformInfo;
  return json::Object{{"vector_bits", Target.getRegisterBitWidth(Info::RGK_FixedWidthVector).getFixedValue()},
                      {"vector_registers", Target.getNumberOfRegisters(Target.getRegisterClassForType(true))},
                      {"l1_bytes", Target.getCacheSize(Info::CacheLevel::L1D)},
                      {"l2_bytes", Target.getCacheSize(Info::CacheLevel::L2D)}};
}

/// A call that is neither an intrinsic nor, for all that its type tells, one of the mathematical library.
inline bool isOpaqueCall(const Instruction &Inst) {
  const auto *Call = dyn_cast<CallBase>(&Inst);
  return Call && !isa<IntrinsicInst>(Call) && !Call->onlyReadsMemory() && !Call->getType()->isFloatingPointTy();
}

inline bool hasNest(const LoopInfo &Loops, bool WithoutOpaqueCalls) {
  return any_of(Loops.getLoopsInPreorder(), [&](Loop *L) {
    auto HasOpaqueCall = [](BasicBlock *Block) { return any_of(*Block, isOpaqueCall); };
    return !L->isInnermost() && !(WithoutOpaqueCalls && any_of(L->blocks(), HasOpaqueCall));
  });
}
} // namespace backedge
