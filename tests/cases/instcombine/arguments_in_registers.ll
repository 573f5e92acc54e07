; Under -mregparm, a plain call of strlen would pass its argument in the wrong place.
; ARGS: -passes=instcombine
; CHECK-NOT: @strlen
; CHECK: @sprintf(
; CHECK-NOT: @strlen
target datalayout = "e-m:e-p:32:32-n8:16:32-S128"
target triple = "i386-unknown-linux-gnu"
@format = private constant [3 x i8] c"%s\00"
declare i32 @sprintf(ptr, ptr, ...)

define i32 @copy(ptr %to, ptr %from) {
  %length = call i32 (ptr, ptr, ...) @sprintf(ptr %to, ptr @format, ptr %from)
  ret i32 %length
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"NumRegisterParameters", i32 3}
