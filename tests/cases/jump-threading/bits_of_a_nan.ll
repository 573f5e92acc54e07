; Which NaN the division gives is up to the machine, so the sign of its bits is not known on the edge.
; ARGS: -passes=jump-threading
; CHECK: one:
; CHECK-NEXT: call void @left()
; CHECK-NEXT: br label %join
declare void @left()
declare void @right()
define i32 @subject(i1 %which, float %other) {
entry:
  br i1 %which, label %one, label %join
one:
  call void @left()
  br label %join
join:
  %divisor = phi float [ 0.0, %one ], [ %other, %entry ]
  %quotient = fdiv float 0.0, %divisor
  %bits = bitcast float %quotient to i32
  %negative = icmp slt i32 %bits, 0
  br i1 %negative, label %minus, label %plus
minus:
  call void @right()
  ret i32 %bits
plus:
  ret i32 %bits
}
