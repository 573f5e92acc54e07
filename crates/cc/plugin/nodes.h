// Loop metadata as the helper sees it: numbered trees, each of which is sent once.
#pragma once

#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/JSON.h"

namespace backedge {
using namespace llvm;

inline json::Value text(StringRef Bytes) { return json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes); }

inline json::Value place(StringRef File, unsigned Line, unsigned Column) {
  return json::Object{{"file", text(File)}, {"line", Line}, {"column", Column}};
}

class Nodes {
public:
  /// Numbers start at one, and zero stands for no node.
  unsigned number(MDNode *Node, unsigned Depth = 0) {
    if (unsigned Known = Numbers.lookup(Node); Known || !Node)
      return Known;
    Unsent.push_back(describe(*Node, Depth));
    All.push_back(Node);
    return Numbers[Node] = All.size();
  }

  json::Array takeUnsent() { return std::exchange(Unsent, {}); }

  /// The inverse of `describe`, for an operand that may hold new tuples.
  Metadata *build(LLVMContext &Context, const json::Value *Operand) const {
    const json::Object *Fields = Operand ? Operand->getAsObject() : nullptr;
    if (!Fields)
      return nullptr;
    if (std::optional<StringRef> Text = Fields->getString("text"))
      return MDString::get(Context, *Text);
    if (const json::Object *Int = Fields->getObject("int"))
      return ConstantAsMetadata::get(ConstantInt::get(Type::getIntNTy(Context, Int->getInteger("bits").value_or(32)),
                                                      Int->getInteger("value").value_or(0)));
    const json::Array *Operands = Fields->getArray("tuple");
    if (!Operands) {
      size_t Index = Fields->getInteger("node").value_or(0) - 1;
      return Index < All.size() ? All[Index] : nullptr;
    }
    SmallVector<Metadata *> Built;
    for (const json::Value &Inner : *Operands)
      Built.push_back(build(Context, &Inner));
    if (Operands->empty() || Operands->front().getAsString() != "this")
      return MDTuple::get(Context, Built);
    MDNode *Id = MDTuple::getDistinct(Context, Built);
    Id->replaceOperandWith(0, Id);
    return Id;
  }

private:
  static constexpr unsigned MaxDepth = 16;

  /// Only loop ids and plain tuples are opened. The helper can still refer to the rest.
  json::Value describe(MDNode &Node, unsigned Depth) {
    if (auto *At = dyn_cast<DILocation>(&Node))
      return json::Object{{"place", place(At->getFilename(), At->getLine(), At->getColumn())}};
    bool IsId = Node.getNumOperands() > 0 && Node.getOperand(0) == &Node;
    if (!isa<MDTuple>(Node) || Node.isDistinct() != IsId || Depth > MaxDepth)
      return "opaque";
    json::Array Operands;
    for (Metadata *Operand : Node.operands()) {
      auto *Int = mdconst::dyn_extract_or_null<ConstantInt>(Operand);
      if (Operand == &Node)
        Operands.push_back("this");
      else if (auto *Inner = dyn_cast_or_null<MDNode>(Operand))
        Operands.push_back(json::Object{{"node", number(Inner, Depth + 1)}});
      else if (auto *Text = dyn_cast_or_null<MDString>(Operand))
        Operands.push_back(json::Object{{"text", text(Text->getString())}});
      else if (Int && Int->getBitWidth() <= 64)
        Operands.push_back(
            json::Object{{"int", json::Object{{"bits", Int->getBitWidth()}, {"value", Int->getZExtValue()}}}});
      else
        return "opaque";
    }
    return json::Object{{"tuple", std::move(Operands)}};
  }

  DenseMap<MDNode *, unsigned> Numbers;
  std::vector<MDNode *> All;
  json::Array Unsent;
};
} // namespace backedge
