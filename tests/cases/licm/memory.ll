; What reads memory is hoisted only if nothing in the loop may write that memory.
; ARGS: -S -verify-each -loopify-each -passes=licm
declare i1 @more() memory(inaccessiblemem: readwrite) nounwind willreturn
@out = global i32 0
declare void @take(i32) memory(inaccessiblemem: readwrite)
declare i32 @reads(ptr) memory(argmem: read) nounwind willreturn
declare void @llvm.experimental.noalias.scope.decl(metadata)

; The two arguments may be equal.
define void @may_alias(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = load i32, ptr %p
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @may_alias(
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

; Not these.
define void @no_alias(ptr noalias %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = load i32, ptr %p
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @no_alias(
; CHECK: load i32
; CHECK: {{^}}loop:

; An int is not read from a float.
define void @other_type(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = load i32, ptr %p, !tbaa !3
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at, !tbaa !4
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @other_type(
; CHECK: load i32
; CHECK: {{^}}loop:

; The first field of a pair is never a second.
define void @other_field(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = load i32, ptr %p
  %at = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 1
  store i32 0, ptr %at
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @other_field(
; CHECK: load i32
; CHECK: {{^}}loop:

; The scope holds for the whole loop.
define void @outer_scope(ptr %p, ptr %q) {
entry:
  call void @llvm.experimental.noalias.scope.decl(metadata !7)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = load i32, ptr %p, !alias.scope !7
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at, !noalias !7
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @outer_scope(
; CHECK: load i32
; CHECK: {{^}}loop:

; Each iteration has a scope of its own.
define void @inner_scope(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  call void @llvm.experimental.noalias.scope.decl(metadata !7)
  %v = load i32, ptr %p, !alias.scope !7
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at, !noalias !7
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @inner_scope(
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

; Another thread may have written it.
define void @fence(ptr %p) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  fence acquire
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @fence(
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

; Each volatile load counts.
define void @volatile(ptr %p) {
entry:
  br label %loop
loop:
  %v = load volatile i32, ptr %p
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @volatile(
; CHECK: {{^}}loop:
; CHECK: load volatile
; CHECK: {{^}}exit:

; A call that only reads.
define void @call(ptr noalias %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = call i32 @reads(ptr %p)
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @call(
; CHECK: @reads
; CHECK: {{^}}loop:

; The same, if the loop writes what it reads.
define void @clobbered_call(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = call i32 @reads(ptr %p)
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @clobbered_call(
; CHECK: {{^}}loop:
; CHECK: @reads
; CHECK: {{^}}exit:

; A store that is sure to run need only run once.
define void @store(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  store i32 1, ptr %p
  %v = load i32, ptr %q
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @store(
; CHECK: store i32 1
; CHECK: {{^}}loop:

; The first iteration may read what was there before.
define void @store_after_load(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %q
  store i32 1, ptr %p
  call void @take(i32 %v)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @store_after_load(
; CHECK: {{^}}loop:
; CHECK: store i32 1
; CHECK: {{^}}exit:

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}
