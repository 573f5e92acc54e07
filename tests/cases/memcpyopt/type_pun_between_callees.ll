; In one slot, the tags would say that the load does not read what the store has written.
; ARGS: -passes=memcpyopt
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @write(ptr captures(none) %slot) {
  store float 1.0, ptr %slot, !tbaa !3
  ret void
}
define i32 @read(ptr captures(none) %slot) {
  %bits = load i32, ptr %slot, !tbaa !4
  ret i32 %bits
}
; CHECK-LABEL: @pun(
; CHECK: call void @llvm.memcpy
define i32 @pun() {
  %float = alloca float
  %integer = alloca i32
  call void @write(ptr %float)
  call void @llvm.memcpy.p0.p0.i64(ptr %integer, ptr %float, i64 4, i1 false)
  %bits = call i32 @read(ptr %integer)
  ret i32 %bits
}

!0 = !{!"root"}
!1 = !{!"float", !0, i64 0}
!2 = !{!"int", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
