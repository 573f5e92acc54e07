// A function's way to text and back, at a cost that does not grow with its module.
//
// It is copied into a module of its own, where other globals are declarations and debug info is cut down to stubs. The
// text lists the distinct nodes, so that those in the answer can be mapped back to the originals.
#pragma once

#include "channel.h"

#include "llvm/AsmParser/LLParser.h"
#include "llvm/AsmParser/SlotMapping.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/TypeFinder.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace backedge {

/// Reading the answer makes a twin of each identified struct.
struct OriginalTypes final : ValueMapTypeRemapper {
  DenseMap<Type *, Type *> Known;

  Type *remapType(Type *Twin) override {
    if (Type *Original = Known.lookup(Twin))
      return Original;
    SmallVector<Type *> Parts;
    for (Type *Part : Twin->subtypes())
      Parts.push_back(remapType(Part));
    Type *Original = Twin;
    if (auto *Array = dyn_cast<ArrayType>(Twin))
      Original = ArrayType::get(Parts[0], Array->getNumElements());
    else if (auto *Signature = dyn_cast<FunctionType>(Twin))
      Original = FunctionType::get(Parts[0], ArrayRef(Parts).drop_front(), Signature->isVarArg());
    else if (auto *Struct = dyn_cast<StructType>(Twin); Struct && Struct->isLiteral())
      Original = StructType::get(Twin->getContext(), Parts, Struct->isPacked());
    return Known[Twin] = Original;
  }
};

class Body final : ValueMaterializer {
public:
  explicit Body(Function &Original) : Original(Original), Context(Original.getContext()) {}

  /// `Prepare` may change the copy. The original stays as it is.
  Expected<std::string> print(function_ref<void(Function &)> Prepare) {
    Module Own("", Context);
    Scratch = &Own;
    Own.setDataLayout(Original.getParent()->getDataLayout());
    Own.setTargetTriple(Original.getParent()->getTargetTriple());
    auto &Copy = *cast<Function>(materialize(&Original));
    Copy.setAttributes(Original.getAttributes());
    Name = Copy.getName();

    ValueToValueMapTy Map;
    findMetadata(Map);
    ValueMapper Mapper(Map, RF_None, nullptr, this);
    copyBlocks(Original, Copy, Map, Mapper);
    if (Original.hasPersonalityFn())
      Copy.setPersonalityFn(Mapper.mapConstant(*Original.getPersonalityFn()));
    if (Original.hasGC())
      Copy.setGC(Original.getGC());
    for (unsigned Kind : {LLVMContext::MD_dbg, LLVMContext::MD_prof})
      if (MDNode *Node = Original.getMetadata(Kind))
        Copy.setMetadata(Kind, Mapper.mapMDNode(*Node));
    for (MDNode *Node : Distinct)
      Own.getOrInsertNamedMetadata(DistinctList)->addOperand(Mapper.mapMDNode(*Node));
    for (BasicBlock &Block : Original)
      if (Block.hasAddressTaken()) {
        Constant *Address = BlockAddress::get(cast<BasicBlock>(Map[&Block]));
        Own.insertGlobalVariable(new GlobalVariable(Address->getType(), true, GlobalValue::ExternalLinkage, Address,
                                                    labelName(Labels.size())));
        Labels.push_back(&Block);
      }
    if (UsesForeignLabel)
      return failure("the function uses the address of a label in another");
    Map.clear();
    Prepare(Copy);

    TypeFinder Structs;
    Structs.run(Own, false);
    copy_if(Structs, std::back_inserter(Unnamed), [](StructType *It) { return !It->isLiteral() && !It->hasName(); });
    std::string Text;
    raw_string_ostream(Text) << Own;
    return Text;
  }

  /// After an error the original is as it was.
  Error replace(StringRef Text) {
    Module Answer("", Context);
    OriginalTypes Types;
    if (Error Invalid = parse(Text, Answer, Types))
      return Invalid;
    Function *New = Answer.getFunction(Name);
    NamedMDNode *Listed = Answer.getOrInsertNamedMetadata(DistinctList);
    if (!New || New->empty() || Types.remapType(New->getFunctionType()) != Original.getFunctionType() ||
        Listed->getNumOperands() != Distinct.size())
      return failure("it is another function");
    SmallVector<BasicBlock *> NewLabels;
    for (size_t Index = 0; Index < Labels.size(); ++Index) {
      GlobalVariable *Holder = Answer.getGlobalVariable(labelName(Index));
      auto *Address = Holder && Holder->hasInitializer() ? dyn_cast<BlockAddress>(Holder->getInitializer()) : nullptr;
      if (!Address)
        return failure("a label is gone");
      NewLabels.push_back(Address->getBasicBlock());
    }
    ValueToValueMapTy Map;
    if (Error Unknown = mapGlobals(Answer, Types, Map))
      return Unknown;
    for (auto [Twin, Node] : zip(Listed->operands(), Distinct))
      Map.MD()[Twin].reset(Node);

    SmallVector<BasicBlock *> Old(make_pointer_range(Original));
    ValueMapper Mapper(Map, RF_None, &Types);
    copyBlocks(*New, Original, Map, Mapper);
    for (BasicBlock *Block : Old)
      Block->dropAllReferences();
    for (auto [Label, NewLabel] : zip(Labels, NewLabels))
      BlockAddress::get(Label)->replaceAllUsesWith(BlockAddress::get(cast<BasicBlock>(Map[NewLabel])));
    for (BasicBlock *Block : Old)
      Block->eraseFromParent();
    return Error::success();
  }

private:
  static constexpr const char *DistinctList = "backedge.distinct";
  static std::string labelName(size_t Index) { return "backedge.label." + std::to_string(Index); }

  static void copyBlocks(Function &From, Function &To, ValueToValueMapTy &Map, ValueMapper &Mapper) {
    for (auto [Old, New] : zip(From.args(), To.args())) {
      Map[&Old] = &New;
      New.setName(Old.getName());
    }
    SmallVector<BasicBlock *> Copies;
    for (BasicBlock &Block : From) {
      Copies.push_back(CloneBasicBlock(&Block, Map, "", &To));
      Map[&Block] = Copies.back();
    }
    for (BasicBlock *Block : Copies)
      for (Instruction &Inst : *Block) {
        Mapper.remapInstruction(Inst);
        Mapper.remapDbgRecordRange(To.getParent(), Inst.getDbgRecordRange());
      }
  }

  Value *materialize(Value *Used) override {
    if (auto *Address = dyn_cast<BlockAddress>(Used); Address && Address->getFunction() != &Original) {
      UsesForeignLabel = true;
      return PoisonValue::get(Used->getType());
    }
    auto *Global = dyn_cast<GlobalValue>(Used);
    if (!Global)
      return nullptr;
    if (Global == &Original && !Name.empty())
      return Scratch->getFunction(Name);
    GlobalValue *Declared = declare(*Global);
    Declared->setName(Global->hasName() ? Global->getName() : "backedge.unnamed");
    Declared->setUnnamedAddr(Global->getUnnamedAddr());
    Declared->setThreadLocalMode(Global->getThreadLocalMode());
    Globals[Declared->getName()] = Global;
    return Declared;
  }

  GlobalValue *declare(GlobalValue &Global) {
    auto Linkage = Global.hasExternalWeakLinkage() ? Global.getLinkage() : GlobalValue::ExternalLinkage;
    unsigned Space = Global.getAddressSpace();
    if (auto *Signature = dyn_cast<FunctionType>(Global.getValueType())) {
      Function *Declared = Function::Create(Signature, Linkage, Space, "", Scratch);
      if (auto *Callee = dyn_cast<Function>(&Global)) {
        Declared->setAttributes(Callee->getAttributes());
        Declared->setCallingConv(Callee->getCallingConv());
      }
      // The program's own function must not pass for the library's of the same name.
      if (!Global.isDeclarationForLinker())
        Declared->addFnAttr(Attribute::NoBuiltin);
      return Declared;
    }
    auto *Declared = new GlobalVariable(*Scratch, Global.getValueType(), false, Linkage, nullptr, "", nullptr,
                                        GlobalValue::NotThreadLocal, Space);
    if (auto *Variable = dyn_cast<GlobalVariable>(&Global)) {
      Declared->setConstant(Variable->isConstant());
      Declared->setAlignment(Variable->getPointerAlignment(Scratch->getDataLayout()));
      return Declared;
    }
    // An alias may overlap any other global, which a weak one tells every analysis.
    Declared->setName("backedge.aliasee");
    Declared->setInitializer(PoisonValue::get(Global.getValueType()));
    return GlobalAlias::create(GlobalValue::WeakAnyLinkage, "", Declared);
  }

  void findMetadata(ValueToValueMapTy &Map) {
    SmallPtrSet<Metadata *, 32> Seen;
    auto Visit = [&](Metadata *Root) { visit(Root, Seen, Map); };
    Visit(Original.getSubprogram());
    for (Instruction &Inst : instructions(Original)) {
      SmallVector<std::pair<unsigned, MDNode *>> Attached;
      Inst.getAllMetadata(Attached);
      for_each(make_second_range(Attached), Visit);
      for (Value *Operand : Inst.operands())
        if (auto *Wrapped = dyn_cast<MetadataAsValue>(Operand))
          Visit(Wrapped->getMetadata());
      for (DbgRecord &Record : Inst.getDbgRecordRange()) {
        Visit(Record.getDebugLoc().get());
        auto *Variable = dyn_cast<DbgVariableRecord>(&Record);
        Visit(Variable ? Variable->getRawVariable() : cast<DbgLabelRecord>(Record).getRawLabel());
        Visit(Variable && Variable->isDbgAssign() ? Variable->getRawAssignID() : nullptr);
      }
    }
  }

  /// A stub keeps its file and its local scope, and leads to no type or compile unit.
  void visit(Metadata *Operand, SmallPtrSetImpl<Metadata *> &Seen, ValueToValueMapTy &Map) {
    auto *Node = dyn_cast_or_null<MDNode>(Operand);
    if (!Node || isa<DIFile>(Node) || !Seen.insert(Node).second)
      return;
    if (Node->isDistinct() || isa<DINode>(Node))
      Distinct.push_back(Node);
    if (!isa<DINode>(Node)) {
      for (Metadata *Inner : Node->operands())
        visit(Inner, Seen, Map);
      return;
    }
    TempMDNode Stub = Node->clone();
    for (auto [Index, Inner] : enumerate(Node->operands())) {
      bool IsKept = isa_and_nonnull<DILocalScope>(Inner.get()) && !isa<DISubprogram>(Node);
      if (IsKept)
        visit(Inner, Seen, Map);
      if (isa_and_nonnull<MDNode>(Inner.get()) && !isa<DIFile>(Inner.get()))
        Stub->replaceOperandWith(Index, IsKept ? Map.MD()[Inner].get() : nullptr);
    }
    Map.MD()[Node].reset(MDNode::replaceWithDistinct(std::move(Stub)));
  }

  Error parse(StringRef Text, Module &Answer, OriginalTypes &Types) {
    SourceMgr Sources;
    unsigned Buffer = Sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(Text), SMLoc());
    SMDiagnostic Fault;
    SlotMapping Slots;
    bool DiscardedNames = Context.shouldDiscardValueNames();
    Context.setDiscardValueNames(false);
    // An upgrade of debug info would strip the stubs.
    bool Failed =
        LLParser(Sources.getMemoryBuffer(Buffer)->getBuffer(), Sources, Fault, &Answer, nullptr, Context, &Slots)
            .Run(/*UpgradeDebugInfo=*/false);
    Context.setDiscardValueNames(DiscardedNames);
    if (Failed)
      return failure(Fault.getMessage());
    std::string Complaint;
    raw_string_ostream Stream(Complaint);
    bool HasStubs = false;
    if (verifyModule(Answer, nullptr, &HasStubs)) {
      StripDebugInfo(Answer);
      verifyModule(Answer, &Stream, &HasStubs);
      return failure(StringRef(Complaint).split('\n').first);
    }
    for (auto &Named : Slots.NamedTypes)
      Types.Known[Named.second] = StructType::getTypeByName(Context, Named.first());
    for (auto [Number, Twin] : Slots.Types)
      Types.Known[Twin] = Number < Unnamed.size() ? Unnamed[Number] : Twin;
    return Error::success();
  }

  Error mapGlobals(Module &Answer, OriginalTypes &Types, ValueToValueMapTy &Map) {
    Module &Home = *Original.getParent();
    for (GlobalValue &Global : Answer.global_values()) {
      if (GlobalValue *Known = Globals.lookup(Global.getName())) {
        Map[&Global] = Known;
      } else if (!Global.use_empty() && !Global.getName().starts_with("backedge.")) {
        auto *Callee = dyn_cast<Function>(&Global);
        GlobalValue *Namesake = Home.getNamedValue(Global.getName());
        if (!Callee || !Callee->empty() || (Namesake && Namesake->hasLocalLinkage()))
          return failure("it has a new global, " + Global.getName());
        auto *Signature = cast<FunctionType>(Types.remapType(Callee->getFunctionType()));
        Map[Callee] = Home.getOrInsertFunction(Callee->getName(), Signature, Callee->getAttributes()).getCallee();
      }
    }
    return Error::success();
  }

  Function &Original;
  LLVMContext &Context;
  Module *Scratch = nullptr;
  std::string Name;
  StringMap<GlobalValue *> Globals;
  std::vector<MDNode *> Distinct;
  std::vector<StructType *> Unnamed;
  std::vector<BasicBlock *> Labels;
  bool UsesForeignLabel = false;
};
} // namespace backedge
