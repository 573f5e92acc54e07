; Another tool split the back edge and left the hint on the latch's only predecessor.
; ARGS: -passes=repair-loop-hints
define void @f(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %tail ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %tail, label %done, !llvm.loop !0
tail:
  br label %body
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
; CHECK: br i1 %more, label %tail, label %done{{$}}
; CHECK: br label %body, !llvm.loop
; CHECK: !{!"llvm.loop.unroll.count", i32 4}
