; With this flag the loader may put another library's definition in place of one that is not local.
; ARGS: -passes=instsimplify
; CHECK: %open = load i32, ptr @open
; CHECK-NEXT: add i32 %open, 2
; CHECK-NEXT: add i32 %sum, 3
@open = constant i32 1
@local = dso_local constant i32 2
@own = internal constant i32 3
define i32 @subject() {
  %open = load i32, ptr @open
  %local = load i32, ptr @local
  %own = load i32, ptr @own
  %sum = add i32 %open, %local
  %total = add i32 %sum, %own
  ret i32 %total
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
