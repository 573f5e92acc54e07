; A cell is kept in a value. Its stores leave the loop only if no one can tell.
; ARGS: -S -verify-each -loopify-each -passes=licm
declare i1 @more() memory(inaccessiblemem: readwrite) nounwind willreturn
@out = global i32 0
declare void @throws(i32) memory(none) willreturn

; Every iteration stores.
define void @plain(ptr %p) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @plain(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: ptr %p
; CHECK: {{^}}exit:
; CHECK: store i32

; A store at the exit could race with another thread.
define void @conditional(ptr dereferenceable(4) align 4 %p, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %side, label %join
side:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  br label %join
join:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @conditional(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: load i32
; CHECK: store i32 %w
; CHECK: {{^}}exit:
; CHECK-NOT: store

; No other thread knows this cell.
define void @conditional_local(i1 %c) {
entry:
  %p = alloca i32
  br label %loop
loop:
  br i1 %c, label %side, label %join
side:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  br label %join
join:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @conditional_local(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: ptr %p
; CHECK: {{^}}exit:
; CHECK: store i32

; It may not be there at all.
define void @unreadable(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %side, label %join
side:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  br label %join
join:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @unreadable(
; CHECK-NOT: promoted
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

; The caller could see it after an exception.
define void @unwinding(ptr %p) {
entry:
  br label %loop
loop:
  %t = phi i32 [ 0, %entry ], [ 1, %loop ]
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  call void @throws(i32 %t)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @unwinding(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: load i32
; CHECK: store i32 %w
; CHECK: {{^}}exit:
; CHECK-NOT: store

; But not this one.
define void @unwinding_local() {
entry:
  %p = alloca i32
  br label %loop
loop:
  %t = phi i32 [ 0, %entry ], [ 1, %loop ]
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  call void @throws(i32 %t)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @unwinding_local(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: ptr %p
; CHECK: {{^}}exit:
; CHECK: store i32

; Another load may read it.
define void @other_reader(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  %x = load volatile i8, ptr %q
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @other_reader(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: load i32
; CHECK: store i32 %w
; CHECK: {{^}}exit:
; CHECK-NOT: store

; Another store may write it.
define void @other_writer(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  store volatile i8 0, ptr %q
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @other_writer(
; CHECK-NOT: promoted
; CHECK: {{^}}loop:
; CHECK: load i32
; CHECK: {{^}}exit:

; Our load follows the store of a float, so the two are apart.
define void @other_type_before(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  %w = add i32 %v, 1
  store i32 %w, ptr %p, !tbaa !3
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @other_type_before(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: ptr %p
; CHECK: {{^}}exit:
; CHECK: store i32

; The last store of a float may reuse the cell.
define void @other_type_after(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %v = load i32, ptr %p, !tbaa !3
  %w = add i32 %v, 1
  store i32 %w, ptr %p, !tbaa !3
  %at = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %at, !tbaa !4
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @other_type_after(
; CHECK: .promoted = load
; CHECK: {{^}}loop:
; CHECK-NOT: load i32
; CHECK: store i32 %w
; CHECK: {{^}}exit:
; CHECK-NOT: store

; Atomic and plain accesses do not mix.
define void @mixed(ptr %p) {
entry:
  br label %loop
loop:
  %v = load atomic i32, ptr %p unordered, align 4
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @mixed(
; CHECK-NOT: promoted
; CHECK: {{^}}loop:
; CHECK: load atomic
; CHECK: {{^}}exit:

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
