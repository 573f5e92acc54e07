; A division may trap, so it is hoisted only if it is sure to run.
; ARGS: -S -verify-each -loopify-each -passes=licm
declare i1 @more() memory(inaccessiblemem: readwrite) nounwind willreturn
@out = global i32 0

; Nothing comes before it.
define void @first(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @first(
; CHECK: sdiv
; CHECK: {{^}}loop:

; Both arms lead to it.
define void @after_a_diamond(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_a_diamond(
; CHECK: sdiv
; CHECK: {{^}}loop:

; It is in one arm.
define void @in_an_arm(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %side, label %join
side:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  br label %join
join:
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @in_an_arm(
; CHECK: {{^}}loop:
; CHECK: sdiv
; CHECK: {{^}}exit:

; The loop may be left first.
define void @after_an_exit(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %exit, label %rest
rest:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_an_exit(
; CHECK: {{^}}loop:
; CHECK: sdiv
; CHECK: {{^}}exit:

; That exit is not taken in the first iteration.
define void @after_a_later_exit(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %rest ]
  %done = icmp eq i32 %i, 9
  br i1 %done, label %exit, label %rest
rest:
  %next = add i32 %i, 1
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_a_later_exit(
; CHECK: sdiv
; CHECK: {{^}}loop:

; The call may not return.
define void @after_a_call(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  %v = phi i32 [ 0, %entry ], [ 1, %loop ]
  call void @wait(i32 %v)
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_a_call(
; CHECK: {{^}}loop:
; CHECK: sdiv
; CHECK: {{^}}exit:

; Output must not be lost to a trap that comes after it.
define void @after_output(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  %ignored = call i1 @more()
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_output(
; CHECK: {{^}}loop:
; CHECK: sdiv
; CHECK: {{^}}exit:

; The inner loop may never end.
define void @after_an_inner_loop(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  br label %inner
inner:
  br i1 %c, label %inner, label %rest
rest:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_an_inner_loop(
; CHECK: {{^}}loop:
; CHECK: sdiv
; CHECK: {{^}}exit:

; This one must.
define void @after_a_finite_loop(i32 %a, i32 %b, i1 %c) mustprogress {
entry:
  br label %loop
loop:
  br label %inner
inner:
  br i1 %c, label %inner, label %rest
rest:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_a_finite_loop(
; CHECK: sdiv
; CHECK: {{^}}loop:

; Nor need a cycle with two entries end.
define void @after_an_irreducible_cycle(i32 %a, i32 %b, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %x, label %y
x:
  br label %y
y:
  br i1 %c, label %x, label %rest
rest:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr @out
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @after_an_irreducible_cycle(
; CHECK: {{^}}loop:
; CHECK: sdiv
; CHECK: {{^}}exit:

declare void @wait(i32) memory(none) nounwind
