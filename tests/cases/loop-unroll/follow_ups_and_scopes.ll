; Each follow-up goes to the loop that it names, and each copy of the body declares a scope of its own.
; ARGS: -passes=loop-unroll
declare void @llvm.experimental.noalias.scope.decl(metadata)
define void @f(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p, !alias.scope !7
  call void @llvm.experimental.noalias.scope.decl(metadata !7)
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1, !2, !3, !4}
!1 = !{!"llvm.loop.unroll.count", i32 2}
!2 = !{!"llvm.loop.unroll.followup_unrolled", !5}
!3 = !{!"llvm.loop.unroll.followup_remainder", !6}
!4 = !{!"llvm.loop.mustprogress"}
!5 = !{!"llvm.loop.vectorize.width", i32 8}
!6 = !{!"llvm.loop.vectorize.width", i32 1}
!7 = !{!8}
!8 = distinct !{!8, !9}
!9 = distinct !{!9}
; CHECK: store volatile {{.*}} !alias.scope !10
; CHECK-NEXT: decl(metadata !10)
; CHECK: store volatile {{.*}} !alias.scope !11
; CHECK-NEXT: decl(metadata !11)
; CHECK: label %body.main, {{.*}} !llvm.loop [[MAIN:![0-9]+]]
; CHECK: store volatile {{.*}} !alias.scope !7
; CHECK: label %body, {{.*}} !llvm.loop [[REST:![0-9]+]]
; CHECK: [[MAIN]] = distinct !{[[MAIN]], !4, !5}
; CHECK: [[REST]] = distinct !{[[REST]], !4, !6}
