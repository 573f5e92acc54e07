; A request is answered for the function that it was written in, even once that is gone.
; ARGS: -O2 --report-hints
; CHECK-NOT: @fill
; CHECK-COUNT-2: store volatile
; STDERR: hint: in function 'fill': unroll.count(2): applied: unrolled 2 times
define internal void @fill(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

define void @caller(ptr %p, i32 %n) {
  call void @fill(ptr %p, i32 %n)
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}
