; `(u + i) - u` has the bounds of `i` only if both uses of `u` see one number.
; ARGS: -passes=indvars
declare void @use(i32, i32)

; CHECK-LABEL: @may_be_undef(
; CHECK: %sum = add i32 %same, 7
; CHECK: %rest = srem i32 %same, 200
define void @may_be_undef(i32 %u) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %shifted = add i32 %u, %i
  %same = sub i32 %shifted, %u
  %sum = add i32 %same, 7
  %rest = srem i32 %same, 200
  call void @use(i32 %sum, i32 %rest)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @defined(
; CHECK: %sum = add nuw nsw i32 %same, 7
; CHECK: @use(i32 %sum, i32 %same)
define void @defined(i32 noundef %u) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %shifted = add i32 %u, %i
  %same = sub i32 %shifted, %u
  %sum = add i32 %same, 7
  %rest = srem i32 %same, 200
  call void @use(i32 %sum, i32 %rest)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
