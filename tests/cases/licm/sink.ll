; What only the code after a loop uses is computed there.
; ARGS: -S -verify-each -loopify-each -passes=licm
declare i1 @more() memory(inaccessiblemem: readwrite) nounwind willreturn
@out = global i32 0

; A whole chain goes, with its facts.
define i32 @chain(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at, !noundef !{}
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}
; CHECK-LABEL: @chain(
; CHECK: {{^}}exit:
; CHECK: getelementptr
; CHECK: load i32, {{.*}} !noundef

; A store that comes first does not matter.
define i32 @store_before(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %to = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %to
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}
; CHECK-LABEL: @store_before(
; CHECK: {{^}}exit:
; CHECK: load i32

; A later store may reuse the bytes, even with another type.
define i32 @store_after(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at, !tbaa !3
  %to = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %to, !tbaa !4
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}
; CHECK-LABEL: @store_after(
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

; The loop uses it too.
define i32 @used_inside(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  store volatile i32 %v, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}
; CHECK-LABEL: @used_inside(
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
