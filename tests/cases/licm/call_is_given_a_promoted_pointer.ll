; Once the cell is promoted, the call is given the slot itself, which then no longer escapes. The call still writes it.
; ARGS: -passes=loop-mssa(licm)
; CHECK: call i32 @bump(ptr %part)
; CHECK: latch:
; CHECK: %seen = load i32, ptr %slot
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@cell = global ptr null
declare i32 @bump(ptr captures(none)) memory(readwrite, inaccessiblemem: none) nounwind willreturn
declare i1 @more(i32) memory(none) nounwind willreturn

define void @subject() {
entry:
  %slot = alloca i32
  br label %outer
outer:
  br label %inner
inner:
  %count = phi i32 [ 0, %outer ], [ %next, %inner ]
  %part = getelementptr i8, ptr %slot, i32 %count
  store ptr %part, ptr @cell, !alias.scope !0
  %pointer = load ptr, ptr @cell, !alias.scope !0
  store ptr null, ptr @cell, !alias.scope !0
  %next = call i32 @bump(ptr %pointer), !noalias !0
  %again = call i1 @more(i32 %next)
  br i1 %again, label %inner, label %latch
latch:
  %seen = load i32, ptr %slot
  %repeat = call i1 @more(i32 %seen)
  br i1 %repeat, label %outer, label %done
done:
  ret void
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
