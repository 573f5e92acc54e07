; ARGS: -passes=early-cse<memssa>
target datalayout = "e-i64:64"
declare void @may_unwind() memory(none)

; CHECK-LABEL: @overwritten(
; CHECK-NEXT: store i32 2, ptr %q
; CHECK-NEXT: store i32 3, ptr %p
define void @overwritten(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  store i32 3, ptr %p
  ret void
}

; CHECK-LABEL: @may_be_seen(
; CHECK: store i32 1
; CHECK: store i32 2
; CHECK: store i32 3
; CHECK: store volatile i32 4
; CHECK: store i32 5
; CHECK: store i8 6
define i32 @may_be_seen(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %seen = load i32, ptr %q
  store i32 2, ptr %p
  call void @may_unwind()
  store i32 3, ptr %p
  store volatile i32 4, ptr %p
  store i32 5, ptr %p
  store i8 6, ptr %p
  ret i32 %seen
}

; CHECK-LABEL: @written_back(
; CHECK-NEXT: ret void
define void @written_back(ptr %p) {
  %old = load i32, ptr %p, !tbaa !3
  store i32 %old, ptr %p, !tbaa !3
  ret void
}

; CHECK-LABEL: @changes_the_tag(
; CHECK: store i32 %old, ptr %p
; CHECK: store i8 %byte, ptr %q
define void @changes_the_tag(ptr %p, ptr %q) {
  %old = load i32, ptr %p, !tbaa !3
  store i32 %old, ptr %p, !tbaa !5
  %byte = load i8, ptr %q, !tbaa !6
  store i8 %byte, ptr %q, !tbaa !6
  ret void
}

; CHECK-LABEL: @filled_twice(
; CHECK-NEXT: @llvm.memset
; CHECK-NEXT: ret void
define void @filled_twice(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!"other", !1, i64 0}
!5 = !{!4, !4, i64 0}
!6 = !{!1, !1, i64 0}
