; A request whose owner is uncertain is reported, and stays where it stood.
; ARGS: -passes=repair-loop-hints
define void @latches_disagree(i1 %c) {
entry:
  br label %head
head:
  br i1 %c, label %one, label %two
one:
  br label %head, !llvm.loop !0
two:
  br label %head, !llvm.loop !1
}
; STDERR: warning: in function 'latches_disagree': the loop hint !{!"llvm.loop.unroll.count", i32 4} {{.*}} something else
; CHECK: br label %head, !llvm.loop !0
; CHECK: br label %head, !llvm.loop !1

define void @irreducible_inside(i1 %c) {
entry:
  br label %head
head:
  br i1 %c, label %left, label %right
left:
  br label %right, !llvm.loop !2
right:
  br i1 %c, label %left, label %latch
latch:
  br i1 %c, label %head, label %done
done:
  ret void
}
; STDERR: in function 'irreducible_inside': {{.*}} an irreducible cycle
; CHECK: br label %right, !llvm.loop !2
; CHECK: label %head, label %done{{$}}

!0 = distinct !{!0, !8}
!1 = distinct !{!1, !9}
!2 = distinct !{!2, !9}
!8 = !{!"llvm.loop.unroll.count", i32 4}
!9 = !{!"llvm.loop.vectorize.enable", i1 true}
