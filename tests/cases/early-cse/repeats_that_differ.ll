; ARGS: -passes=early-cse<memssa>
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @llvm.memset.p0.i64(ptr captures(none) writeonly, i8, i64, i1 immarg) memory(argmem: write) nounwind willreturn

; The second fill gives the bytes another type.
; CHECK-LABEL: @retyping_fill(
; CHECK: @llvm.memset
; CHECK-NEXT: @llvm.memset
define void @retyping_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false), !tbaa !3
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false), !tbaa !4
  ret void
}

; The call is poison for an argument outside the range, and the addition is not.
; CHECK-LABEL: @checked_sum_with_a_range(
; CHECK: ret i32 %plain
define i32 @checked_sum_with_a_range(i32 %a, i32 %b, ptr %out) {
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 range(i32 0, 10) %a, i32 %b)
  %sum = extractvalue { i32, i1 } %pair, 0
  store i32 %sum, ptr %out
  %plain = add i32 %a, %b
  ret i32 %plain
}

; The lanes that are off are poison in the first load, and only undef in the second.
; CHECK-LABEL: @undef_filler(
; CHECK: ret <2 x i32> %second
define <2 x i32> @undef_filler(ptr %p, <2 x i1> %mask) {
  %first = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> %mask, <2 x i32> poison)
  %second = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %p, <2 x i1> %mask, <2 x i32> undef)
  call void @see(<2 x i32> %first)
  ret <2 x i32> %second
}
declare void @see(<2 x i32>)

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
