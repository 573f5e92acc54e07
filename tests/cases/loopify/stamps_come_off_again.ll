; ARGS: -passes=loopify,break-crit-edges,check-loopify<strip>
define void @f(ptr %p, i1 %c) {
entry:
  br label %body
body:
  store i8 0, ptr %p
  br i1 %c, label %body, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
; CHECK-NOT: backedge
; CHECK: br label %body, !llvm.loop !0
; CHECK-NOT: backedge
