// The pass plug-in. It decides nothing: it tells a helper process what happens, and carries out that one's commands.
// src/helper/protocol.rs describes both.

#include "body.h"
#include "channel.h"
#include "diagnostics.h"
#include "nodes.h"
#include "outline.h"
#include "queries.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace backedge {
namespace {

MDNode *loopId(const BasicBlock &Block) { return Block.getTerminator()->getMetadata(LLVMContext::MD_loop); }

template <typename Unit> Unit *unit(const Any &IR) {
  const auto *Found = any_cast<const Unit *>(&IR);
  return Found ? const_cast<Unit *>(*Found) : nullptr;
}

/// A number stays with its block until that is deleted.
template <typename Key> struct ByIdentity : ValueMapConfig<Key> {
  enum { FollowRAUW = false };
};
template <typename Key, typename Mapped> using IdentityMap = ValueMap<const Key *, Mapped, ByIdentity<const Key *>>;

/// One module's way from the start of a pipeline to its last extension point.
class Session {
public:
  Session(Module &M, PassBuilder &Builder, FunctionAnalysisManager &Analyses)
      : M(M), Context(M.getContext()), Builder(Builder), Analyses(Analyses) {}
  Session(const Session &) = delete;
  ~Session() { *Listen = nullptr; }

  void start(json::Object Pipeline) {
    if (!succeeded(Helper.open()))
      return;
    json::Array Ids;
    for (Function &F : M)
      for (BasicBlock &Block : F)
        if (MDNode *Id = loopId(Block))
          Ids.push_back(Trees.number(Id));
    Pipeline["ids"] = std::move(Ids);
    Pipeline["source"] = text(M.getSourceFileName());
    Pipeline["triple"] = Triple(M.getTargetTriple()).str();
    tellOfModule("start", std::move(Pipeline));
  }

  /// Whether functions have been added.
  bool finish() {
    tellOfModule("finish", json::Object{});
    bool HasOutlined = false;
    for (Value *Survivor : Replaced)
      if (auto *F = cast_or_null<Function>(Survivor))
        HasOutlined |= Outliner(*F).run();
    return HasOutlined;
  }

  /// A pass that is about to run on something else is the first sign that the last one on a function has ended.
  void beforePass(StringRef Pass, const Any &IR) {
    if (!isWatching() || Pass.contains("PassManager") || Pass.contains("PassAdaptor") || unit<Loop>(IR))
      return;
    bool WasListening = static_cast<bool>(std::exchange(*Listen, nullptr));
    Function *F = unit<Function>(IR);
    if (F != Last) {
      if (auto *Left = cast_or_null<Function>(Last); Left && Flows.count(Left))
        look(*Left, "", true);
      Last = F;
      if (F)
        enter(*F);
    }
    if (F && Flows.count(F))
      look(*F, Pass, WasListening || Stops.contains(Pass));
  }

  bool mayRun(StringRef Pass, const Any &IR) {
    Loop *L = isWatching() ? unit<Loop>(IR) : nullptr;
    if (!L)
      return true;
    *Listen = nullptr;
    if (!Stops.contains(Pass) || !isTagged(L->getLoopID()))
      return true;
    Current = L->getHeader()->getParent();
    Listed = {L->getHeader()};
    return tell("loop_pass", json::Object{{"id", Trees.number(L->getLoopID())}});
  }

  bool atVectorizerStart(Function &F) {
    auto HasNest = [&] { return hasNest(Analyses.getResult<LoopAnalysis>(F), !WantsAllNests); };
    if (!Helper.isOpen() || (!Flows.count(&F) && !(WantsNests && HasNest())))
      return false;
    HasEdited = false;
    tell("vectorizer_start", json::Object{{"flow", describe(F, flow(F))}});
    return HasEdited;
  }

private:
  bool isWatching() const { return Helper.isOpen() && !IsBusy && !Tag.empty(); }

  bool isTagged(const MDNode *Id) const {
    return Id && any_of(drop_begin(Id->operands()), [&](const Metadata *Operand) {
             auto *Property = dyn_cast_or_null<MDTuple>(Operand);
             return Property && Property->getNumOperands() > 0 && Property->getOperand(0).equalsStr(Tag);
           });
  }

  /// Only a pass over several functions can give one a reason to be watched.
  void enter(Function &F) {
    takeMarks(F);
    // Where the function promises progress, a loop's promise of it cannot spread.
    auto IsReason = [&](BasicBlock &Block) { return F.mustProgress() ? isTagged(loopId(Block)) : !!loopId(Block); };
    if (!Marks.empty() || any_of(F, IsReason))
      Flows[&F];
  }

  /// Each block's first mark goes into the next flow, and all come off.
  void takeMarks(Function &F) {
    for (Instruction &Inst : instructions(F))
      if (MDNode *Mark = MarkKind ? Inst.getMetadata(MarkKind) : nullptr) {
        Marks.try_emplace(Inst.getParent(), Mark);
        Inst.setMetadata(MarkKind, nullptr);
      }
  }

  void mark(BasicBlock &Block, MDNode *Id) {
    MarkKind = Context.getMDKindID("backedge.mark");
    for (Instruction &Inst : Block)
      if (isa<PHINode>(Inst) || !isa<PHINode>(Block.front()))
        Inst.setMetadata(MarkKind, Id);
  }

  void look(Function &F, StringRef Next, bool EvenIfUnchanged) {
    std::vector<unsigned> Now = flow(F);
    if (F.empty() || (!EvenIfUnchanged && Now == Flows[&F]))
      return;
    tell("flow", json::Object{{"flow", describe(F, Now)}, {"next", Next}});
    Flows[&F] = flow(F);
  }

  unsigned number(const BasicBlock &Block) {
    unsigned &Number = Numbers[&Block];
    return Number ? Number : Number = ++BlockCount;
  }

  std::vector<unsigned> flow(Function &F) {
    std::vector<unsigned> Words;
    for (BasicBlock &Block : F) {
      unsigned Phis = 0;
      for (PHINode &Phi : Block.phis())
        Phis = std::max(Phis, is_contained(Phi.incoming_values(), &Phi) ? 2U : 1U);
      Words.insert(Words.end(), {number(Block), Trees.number(loopId(Block)), Trees.number(Marks.lookup(&Block)), Phis,
                                 Block.getTerminator()->getNumSuccessors()});
      for (BasicBlock *Next : successors(&Block))
        Words.push_back(number(*Next));
    }
    Marks.clear();
    return Words;
  }

  /// Commands are then about this function, and name its blocks by their positions now.
  json::Value describe(Function &F, const std::vector<unsigned> &Flow) {
    Current = &F;
    Listed.clear();
    append_range(Listed, make_pointer_range(F));
    return json::Object{{"function", text(F.getName())},
                        {"must_progress", F.mustProgress()},
                        {"is_optimized", !F.hasOptNone()},
                        {"words", json::Array(Flow)}};
  }

  void tellOfModule(StringRef Event, json::Object Fields) {
    Current = nullptr;
    Unvisited.clear();
    for (Function &F : reverse(M))
      if (Flows.count(&F) || any_of(F, loopId))
        Unvisited.push_back(&F);
    tell(Event, std::move(Fields));
  }

  /// Obeys the helper until it says to resume. False if what was about to happen must not.
  bool tell(StringRef Event, json::Object Fields) {
    SaveAndRestore Busy(IsBusy, true);
    if (Helper.isOpen())
      reply(json::Object{{Event, std::move(Fields)}});
    while (Helper.isOpen()) {
      Expected<json::Value> Line = Helper.receive();
      if (!succeeded(Line.takeError()))
        break;
      const json::Object *Command = Line->getAsObject();
      StringRef Verb = Command ? Command->getString("do").value_or("") : "";
      if (Verb == "resume" || Verb == "veto")
        return Verb == "resume";
      if (!Command || !(obey(Verb, *Command) || (Current && obeyInFunction(Verb, *Command, *Current))))
        succeeded(failure("its helper has sent an unknown command"));
    }
    return true;
  }

  void reply(json::Value Value) {
    succeeded(Helper.send(json::Object{{"nodes", Trees.takeUnsent()}, {"value", std::move(Value)}}));
  }

  bool succeeded(Error Fault) {
    if (!Fault)
      return true;
    Helper.close();
    std::string Text = "backedge leaves the rest of this file to LLVM: " + toString(std::move(Fault));
    say(Context, json::Object{{"name", "HelperFailed"}, {"text", text(Text)}});
    return false;
  }

  bool obey(StringRef Verb, const json::Object &Command) {
    StringRef Text = Command.getString("text").value_or("");
    if (Verb == "watch") {
      Tag = Text;
      if (const json::Array *Passes = Command.getArray("stops"))
        for (const json::Value &Pass : *Passes)
          Stops.insert(Pass.getAsString().value_or(""));
      Tap::install(Context, Listen);
    } else if (Verb == "want_nests") {
      WantsNests = true;
      WantsAllNests = Command.getBoolean("all").value_or(false);
    } else if (Verb == "listen") {
      *Listen = [this](const DiagnosticInfoIROptimization &Remark) { return !IsBusy && !hear(Remark); };
    } else if (Verb == "next_function") {
      Function *F = Unvisited.empty() ? nullptr : Unvisited.pop_back_val();
      if (F)
        takeMarks(*F);
      reply(F ? describe(*F, flow(*F)) : nullptr);
    } else if (Verb == "wants_remarks") {
      reply(Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isAnyRemarkEnabled(Text));
    } else if (Verb == "demangle") {
      reply(text(demangle(Text)));
    } else if (Verb == "say") {
      say(Context, Command);
    } else if (Verb == "print") {
      errs() << Text;
    } else if (Verb == "fail") {
      Context.emitError(Text);
    } else if (Verb == "scrub") {
      scrub(Text);
    } else if (Verb == "leave") {
      Helper.close();
    } else if (Verb == "exit") {
      Helper.close();
      _exit(0);
    } else {
      return Verb == "wait";
    }
    return true;
  }

  bool obeyInFunction(StringRef Verb, const json::Object &Command, Function &F) {
    StringRef Text = Command.getString("text").value_or("");
    SmallVector<BasicBlock *> Blocks;
    if (const json::Array *Positions = Command.getArray("blocks"))
      for (const json::Value &Position : *Positions)
        if (uint64_t Index = Position.getAsUINT64().value_or(-1); Index < Listed.size())
          Blocks.push_back(Listed[Index]);
    auto *Id = dyn_cast_or_null<MDNode>(Trees.build(Context, Command.get("id")));
    if (Verb == "flow") {
      reply(describe(F, flow(F)));
    } else if (Verb == "set_id") {
      for (BasicBlock *Block : Blocks)
        Block->getTerminator()->setMetadata(LLVMContext::MD_loop, Id);
    } else if (Verb == "mark") {
      for (BasicBlock *Block : Blocks)
        mark(*Block, Id);
    } else if (Verb == "funnel" && !Blocks.empty()) {
      funnel(*Blocks.front(), ArrayRef(Blocks).drop_front());
    } else if (Verb == "measure") {
      reply(measure(F, Blocks, Analyses));
    } else if (Verb == "target") {
      reply(describeTarget(Analyses.getResult<TargetIRAnalysis>(F)));
    } else if (Verb == "run") {
      run(Text, F);
      HasEdited = true;
    } else if (Verb == "body") {
      Expected<std::string> Printed = Sent.emplace(F).print([&](Function &Copy) {
        run(Text, Copy);
        Analyses.clear(Copy, Copy.getName());
      });
      reply(Printed ? json::Object{{"Ok", text(*Printed)}} : json::Object{{"Err", toString(Printed.takeError())}});
    } else if (Verb == "replace" && Sent) {
      Error Invalid = Sent->replace(Text);
      Sent.reset();
      if (!Invalid) {
        // An invalidation would spare the list of assumptions.
        Analyses.clear(F, F.getName());
        Listed.clear();
        Replaced.emplace_back(&F);
        HasEdited = true;
      }
      reply(Invalid ? text(toString(std::move(Invalid))) : nullptr);
    } else {
      return false;
    }
    return true;
  }

  void funnel(BasicBlock &Header, ArrayRef<BasicBlock *> Sources) {
    auto IsFixed = [](BasicBlock *Source) { return isa<IndirectBrInst, CallBrInst>(Source->getTerminator()); };
    if (Header.isEHPad() || any_of(Sources, IsFixed))
      return;
    // There is an entry in each phi for each edge.
    SmallVector<BasicBlock *> Edges;
    copy_if(predecessors(&Header), std::back_inserter(Edges),
            [&](BasicBlock *It) { return is_contained(Sources, It); });
    SplitBlockPredecessors(&Header, Edges, ".backedge", static_cast<DomTreeUpdater *>(nullptr));
    Analyses.invalidate(*Header.getParent(), PreservedAnalyses::none());
    HasEdited = true;
  }

  void run(StringRef Pipeline, Function &F) {
    FunctionPassManager Passes;
    if (!Pipeline.empty() && succeeded(Builder.parsePassPipeline(Passes, Pipeline)))
      Passes.run(F, Analyses);
  }

  /// False if the user is not to see it.
  bool hear(const DiagnosticInfoIROptimization &Remark) {
    DiagnosticLocation At = Remark.getLocation();
    return tell(
        "remark",
        json::Object{{"block", Numbers.lookup(static_cast<const BasicBlock *>(Remark.getCodeRegion()))},
                     {"is_warning", Remark.getSeverity() == DS_Warning},
                     {"name", text(Remark.getRemarkName())},
                     {"text", text(Remark.getMsg())},
                     {"place", At.isValid() ? place(At.getRelativePath(), At.getLine(), At.getColumn()) : nullptr}});
  }

  /// Takes the launcher's flags out of the command lines that the module records.
  void scrub(StringRef Flags) {
    for (const char *Name : {"llvm.commandline", "llvm.dbg.cu"})
      if (NamedMDNode *List = M.getNamedMetadata(Name))
        for (MDNode *Node : List->operands())
          for (unsigned Index = 0; Index < Node->getNumOperands(); ++Index)
            if (auto *Line = dyn_cast_or_null<MDString>(Node->getOperand(Index));
                Line && Line->getString().contains(Flags)) {
              auto [Before, After] = Line->getString().split(Flags);
              Node->replaceOperandWith(Index, MDString::get(Context, (Before + After).str()));
            }
  }

  Module &M;
  LLVMContext &Context;
  PassBuilder &Builder;
  FunctionAnalysisManager &Analyses;
  Channel Helper;
  Nodes Trees;
  std::shared_ptr<Listener> Listen = std::make_shared<Listener>();

  std::string Tag;
  StringSet<> Stops;
  bool WantsNests = false, WantsAllNests = false, IsBusy = false, HasEdited = false;

  IdentityMap<BasicBlock, unsigned> Numbers;
  unsigned BlockCount = 0;
  /// Each watched function, as the helper last saw it.
  IdentityMap<Function, std::vector<unsigned>> Flows;
  WeakVH Last;
  unsigned MarkKind = 0;
  DenseMap<BasicBlock *, MDNode *> Marks;

  SmallVector<Function *> Unvisited;
  Function *Current = nullptr;
  std::vector<BasicBlock *> Listed;
  std::optional<Body> Sent;
  std::vector<WeakVH> Replaced;
};

/// What one pass builder has shown of its pipeline. ThinLTO has one for each thread.
struct Pipeline {
  FunctionAnalysisManager *Analyses = nullptr;
  unsigned Level = 0, Ends = 0;
  bool HasFrontEnd = false;
  std::optional<Session> Running;
};

struct VectorizerStartPass : PassInfoMixin<VectorizerStartPass> {
  std::shared_ptr<Pipeline> State;
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    bool HasEdited = State->Running && State->Running->atVectorizerStart(F);
    return HasEdited ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

struct FinishPass : PassInfoMixin<FinishPass> {
  std::shared_ptr<Pipeline> State;
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &, ModuleAnalysisManager &) {
    bool HasOutlined = State->Running && State->Running->finish();
    State->Running.reset();
    State->HasFrontEnd = false;
    --State->Ends;
    // After any other edit, the function's analyses have been dropped already.
    return HasOutlined ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

void attach(PassBuilder &Builder) {
  PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks();
  if (!Callbacks)
    return;
  auto State = std::make_shared<Pipeline>();
  Builder.registerAnalysisRegistrationCallback([=](FunctionAnalysisManager &All) { State->Analyses = &All; });
  Builder.registerPipelineStartEPCallback([=](ModulePassManager &, OptimizationLevel) { State->HasFrontEnd = true; });
  Builder.registerVectorizerStartEPCallback(
      [=](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(VectorizerStartPass{{}, State}); });
  auto AddEnd = [=](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
    State->Level = Level.getSpeedupLevel();
    ++State->Ends;
    Passes.addPass(FinishPass{{}, State});
  };
  Builder.registerOptimizerLastEPCallback(AddEnd);
  Builder.registerFullLinkTimeOptimizationLastEPCallback(AddEnd);

  Callbacks->registerBeforeNonSkippedPassCallback([State, &Builder](StringRef Pass, const Any &IR) {
    if (State->Running)
      State->Running->beforePass(Pass, IR);
    else if (Module *M = unit<Module>(IR); M && State->Ends > 0 && State->Analyses)
      State->Running.emplace(*M, Builder, *State->Analyses)
          .start(json::Object{{"level", State->Level}, {"is_link", !State->HasFrontEnd}});
  });
  Callbacks->registerShouldRunOptionalPassCallback(
      [State](StringRef Pass, const Any &IR) { return !State->Running || State->Running->mayRun(Pass, IR); });
}
} // namespace
} // namespace backedge

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "backedge", BACKEDGE_PROTOCOL, backedge::attach};
}
