; Every pass reads a hint on the only predecessor of an unconditional latch, with no repair asked for.
; ARGS: -passes=loop-unroll
define void @f(ptr %p) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %tail ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3000
  br i1 %more, label %tail, label %done, !llvm.loop !0
tail:
  br label %body
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 3}
; CHECK-COUNT-3: store volatile
; CHECK-NOT: store volatile
