; The step may be undef, which can differ at each use. The closed form names it twice, and needs both to agree.
; ARGS: -passes=indvars
; CHECK: freeze i32 %step
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
define i32 @subject(i32 %step) {
entry:
  %twice = shl i32 %step, 1
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %factor = add i32 %i, %step
  %product = mul i32 %factor, %twice
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 8
  br i1 %again, label %body, label %done
done:
  ret i32 %product
}
