; Each copy of a loop keeps its hints under an id of its own, and the caller's promise does not spread to it.
; ARGS: -passes=inline
define void @spin(ptr %p) {
entry:
  br label %loop
loop:
  %stop = load i1, ptr %p
  br i1 %stop, label %done, label %loop, !llvm.loop !0
done:
  ret void
}

; CHECK-LABEL: define void @twice(ptr %p) nounwind {
; CHECK-NOT: call
; CHECK: !llvm.loop ![[FIRST:[1-9][0-9]*]]
; CHECK-NOT: call
; CHECK: !llvm.loop ![[SECOND:[1-9][0-9]*]]
; CHECK: ![[FIRST]] = distinct !{![[FIRST]], !1}
; CHECK-NEXT: ![[SECOND]] = distinct !{![[SECOND]], !1}
define void @twice(ptr %p) mustprogress nounwind {
  call void @spin(ptr %p)
  call void @spin(ptr %p)
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
