; ARGS: -passes=loop(indvars,loop-deletion) -verify-each -loopify-each -S

; The loop has a count only once indvars has folded half of its test.
; CHECK-LABEL: @countable_after_a_fold(
; CHECK-NOT: phi
; CHECK: ret void
define void @countable_after_a_fold(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i32 %i, 1
  %is_last = icmp eq i32 %next, %n
  %always = icmp uge i32 %i, 0
  %leaves = and i1 %is_last, %always
  br i1 %leaves, label %exit, label %loop
exit:
  ret void
}
