; ARGS: -passes=loop-unroll --report-hints
; STDERR: 'recovered': vectorize.enable(true): passed on to LLVM
; STDERR-NOT: isvectorized
; STDERR: 'followed_up': unroll.count(2): applied
; STDERR-NEXT: 'followed_up': vectorize.width(4): passed on to LLVM
; CHECK-LABEL: @recovered
; CHECK: br label %header, !llvm.loop
declare i1 @more()

; The promise is not recovered with the request, so the loop gets another id.
define void @recovered() {
entry:
  br label %header
header:
  %again = call i1 @more()
  br i1 %again, label %latch, label %done, !llvm.loop !0
latch:
  br label %header
done:
  ret void
}

define void @followed_up(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call i1 @more()
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done, !llvm.loop !1
done:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.vectorize.enable", i1 true}, !{!"llvm.loop.isvectorized", i32 1}, !{!"llvm.loop.mustprogress"}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.count", i32 2}, !2}
!2 = !{!"llvm.loop.unroll.followup_unrolled", !{!"llvm.loop.vectorize.width", i32 4}}
