; Invariant parts of an expression are brought together.
; ARGS: -S -verify-each -loopify-each -passes=licm
declare i1 @more() memory(inaccessiblemem: readwrite) nounwind willreturn
@out = global i32 0

; The new sums may overflow where the old did not.
define void @sum(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %x = add nsw i32 %i, %a
  %y = add nsw i32 %x, %b
  store volatile i32 %y, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @sum(
; CHECK: add i32 %a, %b
; CHECK: {{^}}loop:
; CHECK: %y = add i32 %i,

; Floats need a licence.
define void @strict_float(float %a, float %b) {
entry:
  br label %loop
loop:
  %f = load volatile float, ptr @out
  %x = fadd float %f, %a
  %y = fadd float %x, %b
  store volatile float %y, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @strict_float(
; CHECK: {{^}}loop:
; CHECK: %y = fadd float %x, %b
; CHECK: {{^}}exit:

; The select hid poison in the second bound.
define void @bounds(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %x = icmp slt i32 %i, %a
  %y = icmp slt i32 %i, %b
  %r = select i1 %x, i1 %y, i1 false
  store volatile i1 %r, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @bounds(
; CHECK: freeze i32 %b
; CHECK: @llvm.smin
; CHECK: {{^}}loop:

; The new limit cannot overflow.
define void @addend() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %x = add nsw i32 %i, 3
  %r = icmp slt i32 %x, 10
  store volatile i1 %r, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @addend(
; CHECK: %r = icmp slt i32 %i, 7

; This one can.
define void @wide_addend(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %x = add nsw i32 %i, %a
  %r = icmp slt i32 %x, %b
  store volatile i1 %r, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @wide_addend(
; CHECK: %r = icmp slt i32 %x, %b
