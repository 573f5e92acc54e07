; ARGS: -passes=loopify
; CHECK: br i1 %again, label %loop, label %end, {{.*}}!llvm.loop !{{[1-9]$}}
; CHECK-NOT: !2147483648
define void @f(i1 %again) {
  br label %loop
loop:
  br i1 %again, label %loop, label %end
end:
  ret void, !note !2147483647
}

!0 = !{}
!2147483647 = !{!0}
