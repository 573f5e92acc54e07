; Splitting a critical back edge makes a new latch. The hint goes there and leaves the old branch.
; ARGS: -passes=break-crit-edges
define void @f(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
; CHECK: br i1 %more, label %{{[^ ]+}}, label %done{{$}}
; CHECK: br label %body, !llvm.loop
; CHECK: !{!"llvm.loop.unroll.count", i32 4}
