; One latch has not promised progress, so the loop has not, whatever its follow-up says.
; ARGS: -passes=loop-unroll
declare i1 @c() memory(none) nounwind willreturn
define void @f(i1 %a, i1 %b) {
e:
  br label %h
h:
  br i1 %a, label %l1, label %l2
l1:
  br i1 %b, label %h, label %x, !llvm.loop !0
l2:
  br label %h
x:
  ret void
}
!0 = distinct !{!0, !3, !1, !2}
!1 = !{!"llvm.loop.unroll.count", i32 2}
!2 = !{!"llvm.loop.unroll.followup_all", !3}
!3 = !{!"llvm.loop.mustprogress"}
; CHECK: br label %h{{$}}
; CHECK-NOT: , !llvm.loop
