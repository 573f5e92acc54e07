; LLVM refuses an empty list of weights.
; ARGS: -passes=jump-threading
; CHECK: indirectbr ptr %to, []
; CHECK-NOT: prof
define void @f(ptr %to) {
  indirectbr ptr %to, []
}
