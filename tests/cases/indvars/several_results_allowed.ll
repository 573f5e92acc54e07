; Where an operation may give one of several results, running it here does not tell how often the loop will run.
; ARGS: -passes=loop(indvars,loop-deletion) -verify-each -S

; CHECK-LABEL: @exact(
; CHECK: ret i32 8
define i32 @exact(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 0.0, %entry ], [ %y, %loop ]
  %y = fadd double %x, 0.125
  store volatile double %y, ptr %p
  %next = add i32 %i, 1
  %more = fcmp fast olt double %y, 1.0
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; 0.1 * 10 - 1 is zero unless the two operations are fused.
; CHECK-LABEL: @may_be_contracted(
; CHECK: br i1 %more, label %loop
; CHECK: ret i32 %next
define i32 @may_be_contracted(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 0.1, %entry ], [ 0.0, %loop ]
  %product = fmul contract double %x, 10.0
  %y = fadd contract double %product, -1.0
  store volatile double %y, ptr %p
  %next = add i32 %i, 1
  %more = fcmp ogt double %y, 0.0
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; The sign of a NaN that an operation makes is the target's choice.
; CHECK-LABEL: @sign_of_nan(
; CHECK: br i1 %more, label %loop
; CHECK: ret i32 %next
define i32 @sign_of_nan(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi double [ 0.0, %entry ], [ 1.0, %loop ]
  %y = fdiv double %x, %x
  store volatile double %y, ptr %p
  %bits = bitcast double %y to i64
  %next = add i32 %i, 1
  %more = icmp slt i64 %bits, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
