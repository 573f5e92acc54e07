; ARGS: -passes=repair-loop-hints
; STDERR-NOT: isvectorized
; STDERR: in function 'asked': the loop hint !{!"llvm.loop.unroll.count", i32 2} belongs to no loop
; STDERR-NOT: isvectorized
define void @noted() {
  br label %end, !llvm.loop !0
end:
  ret void
}

define void @asked() {
  br label %end, !llvm.loop !1
end:
  ret void
}

!0 = distinct !{!0, !2}
!1 = distinct !{!1, !2, !3}
!2 = !{!"llvm.loop.isvectorized", i32 1}
!3 = !{!"llvm.loop.unroll.count", i32 2}
