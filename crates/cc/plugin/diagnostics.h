// Hearing LLVM's remarks, and speaking through the compiler's own diagnostics.
#pragma once

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/JSON.h"

namespace backedge {
using namespace llvm;

/// Returns whether to keep the remark from the user. While it is empty, remarks are not even made.
using Listener = std::function<bool(const DiagnosticInfoIROptimization &)>;

/// Stands in front of the compiler's handler, which gets only what it would have got.
struct Tap final : DiagnosticHandler {
  std::unique_ptr<DiagnosticHandler> Next;
  std::shared_ptr<Listener> Listen;

  static void install(LLVMContext &Context, std::shared_ptr<Listener> Listen) {
    auto Own = std::make_unique<Tap>();
    Own->Next = Context.getDiagnosticHandler();
    Own->Listen = std::move(Listen);
    Own->DiagnosticContext = Own->Next->DiagnosticContext;
    Own->DiagHandlerCallback = Own->Next->DiagHandlerCallback;
    Own->HasErrors = Own->Next->HasErrors;
    Context.setDiagnosticHandler(std::move(Own));
  }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    auto Kind = static_cast<DiagnosticKind>(Info.getKind());
    if (*Listen && Kind >= DK_FirstRemark && Kind <= DK_LastRemark &&
        (*Listen)(static_cast<const DiagnosticInfoIROptimization &>(Info)))
      return true;
    auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    bool IsUnwanted = Remark && (!Remark->isEnabled() || (Remark->isVerbose() && !Remark->getHotness()));
    return IsUnwanted || Next->handleDiagnostics(Info);
  }

  bool isAnyRemarkEnabled() const override { return *Listen || Next->isAnyRemarkEnabled(); }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override { return Next->isAnalysisRemarkEnabled(Pass); }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override { return Next->isMissedOptRemarkEnabled(Pass); }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override { return Next->isPassedOptRemarkEnabled(Pass); }
};

/// The function may be gone, and the module may have no source lines, so both are made up in a module of their own.
inline void say(LLVMContext &Context, const json::Object &Message) {
  auto Text = [&](StringRef Key) { return Message.getString(Key).value_or(""); };
  Module Own("", Context);
  auto *Signature = FunctionType::get(Type::getVoidTy(Context), false);
  Function *Namesake = Function::Create(Signature, GlobalValue::ExternalLinkage, Text("function"), Own);
  BasicBlock *Region = BasicBlock::Create(Context, "", Namesake);
  DebugLoc At;
  if (const json::Object *Place = Message.getObject("place")) {
    DIBuilder Builder(Own);
    DIFile *File = Builder.createFile(Place->getString("file").value_or(""), "");
    At = DILocation::get(Context, Place->getInteger("line").value_or(0), Place->getInteger("column").value_or(0),
                         Builder.createFunction(File, "", "", File, 0, nullptr, 0));
  }
  std::string Pass = Text("pass").str();
  auto Emit = [&](auto Remark) {
    Remark.insert(Text("text"));
    Context.diagnose(Remark);
  };
  if (Text("kind") == "passed")
    Emit(OptimizationRemark(Pass.c_str(), Text("name"), At, Region));
  else if (Text("kind") == "missed")
    Emit(OptimizationRemarkMissed(Pass.c_str(), Text("name"), At, Region));
  else
    Emit(DiagnosticInfoOptimizationFailure(Pass.c_str(), Text("name"), At, Region));
}
} // namespace backedge
