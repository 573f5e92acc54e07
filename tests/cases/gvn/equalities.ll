; A branch makes values equal, but one replaces another only if they are alike.
; ARGS: -S -verify-each -loopify-each -passes=gvn
declare void @anything()
declare void @may_stop() memory(none) nounwind
declare void @llvm.assume(i1)

; Integers.
define i32 @integer(i32 %x) {
entry:
  %c = icmp eq i32 %x, 4
  br i1 %c, label %yes, label %no
yes:
  %y = add i32 %x, 1
  ret i32 %y
no:
  ret i32 0
}
; CHECK-LABEL: @integer(
; CHECK: ret i32 5

; The opposite comparison is known too.
define i1 @opposite(i32 %a, i32 %b) {
entry:
  %c = icmp slt i32 %a, %b
  br i1 %c, label %yes, label %no
yes:
  %d = icmp sle i32 %b, %a
  ret i1 %d
no:
  ret i1 true
}
; CHECK-LABEL: @opposite(
; CHECK: yes:
; CHECK: ret i1 false

; Equal pointers may belong to different objects.
define i32 @pointer(ptr %p, ptr %q) {
entry:
  %c = icmp eq ptr %p, %q
  br i1 %c, label %yes, label %no
yes:
  %v = load i32, ptr %q
  ret i32 %v
no:
  ret i32 0
}
; CHECK-LABEL: @pointer(
; CHECK: load i32, ptr %q

; Null belongs to none.
define ptr @null(ptr %p, ptr %q) {
entry:
  %c = icmp eq ptr %p, null
  br i1 %c, label %yes, label %no
yes:
  ret ptr %p
no:
  ret ptr %q
}
; CHECK-LABEL: @null(
; CHECK: ret ptr null

; It may be the other zero.
define float @zero(float %x) {
entry:
  %c = fcmp oeq float %x, 0.0
  br i1 %c, label %yes, label %no
yes:
  ret float %x
no:
  ret float 1.0
}
; CHECK-LABEL: @zero(
; CHECK: ret float %x

; Two has one encoding.
define float @two(float %x) {
entry:
  %c = fcmp oeq float %x, 2.0
  br i1 %c, label %yes, label %no
yes:
  ret float %x
no:
  ret float 1.0
}
; CHECK-LABEL: @two(
; CHECK: ret float 2.0

; It may be NaN.
define float @unordered(float %x) {
entry:
  %c = fcmp ueq float %x, 2.0
  br i1 %c, label %yes, label %no
yes:
  ret float %x
no:
  ret float 1.0
}
; CHECK-LABEL: @unordered(
; CHECK: ret float %x

; Only a case with a block of its own is known there.
define i32 @cases(i32 %x) {
entry:
  switch i32 %x, label %no [ i32 1, label %one i32 2, label %two i32 3, label %two ]
one:
  ret i32 %x
two:
  ret i32 %x
no:
  ret i32 0
}
; CHECK-LABEL: @cases(
; CHECK: {{^}}one:
; CHECK: ret i32 1
; CHECK: {{^}}two:
; CHECK: ret i32 %x

; An assumption holds from where it stands.
define i32 @assumed(i32 %x, ptr %p) {
  store i32 %x, ptr %p
  call void @may_stop()
  %c = icmp eq i32 %x, 4
  call void @llvm.assume(i1 %c)
  ret i32 %x
}
; CHECK-LABEL: @assumed(
; CHECK: store i32 %x
; CHECK: ret i32 4

; A branch that is decided goes, with what only it led to.
define void @decided(i1 %c) {
entry:
  br i1 %c, label %yes, label %no
yes:
  br i1 %c, label %no, label %never
never:
  call void @anything()
  br label %no
no:
  ret void
}
; CHECK-LABEL: @decided(
; CHECK-NOT: @anything
; CHECK: ret void
