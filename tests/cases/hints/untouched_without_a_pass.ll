; Passes that only look leave even a misplaced hint where it stood.
; ARGS: -passes=verify
define void @f(i1 %c) {
entry:
  br label %body
body:
  br i1 %c, label %tail, label %done, !llvm.loop !0
tail:
  br label %body
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
; CHECK: label %done, !llvm.loop !0
; CHECK: br label %body{{$}}
