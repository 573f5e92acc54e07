; The jam mixes iterations, so the inner loop is no longer parallel. Its follow-ups, in both of clang's forms, repeat the promise.
; Right: the jammed loop's follow-ups keep their requests and mustprogress, and lose parallel_accesses.
; Wrong: LLVM's vectorizer hands the promise to the loops that it makes.
; ARGS: -passes=loop-unroll-and-jam
; CHECK: label %col.jam, label %{{.*}}, !llvm.loop [[JAMMED:![0-9]+]]
; CHECK: [[JAMMED]] = distinct !{[[JAMMED]], [[VECTORIZED:![0-9]+]], [[EPILOGUE:![0-9]+]]}
; CHECK: [[VECTORIZED]] = !{!"llvm.loop.vectorize.followup_vectorized", !7, !8}
; CHECK: [[EPILOGUE]] = !{!"llvm.loop.vectorize.followup_epilogue", [[ID:![0-9]+]]}
; CHECK: [[ID]] = distinct !{[[ID]], !8}
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

define void @subject(ptr %a, i64 %rows) {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %col
col:
  %j = phi i64 [ 0, %row ], [ %j.next, %col ]
  %at = getelementptr inbounds i64, ptr %a, i64 %j
  store i64 %i, ptr %at, !llvm.access.group !2
  %j.next = add nuw nsw i64 %j, 1
  %col.more = icmp ne i64 %j.next, 100
  br i1 %col.more, label %col, label %row.end, !llvm.loop !3
row.end:
  %i.next = add nuw nsw i64 %i, 1
  %row.more = icmp ne i64 %i.next, %rows
  br i1 %row.more, label %row, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll_and_jam.count", i32 2}
!2 = distinct !{}
!3 = distinct !{!3, !4, !5, !6}
!4 = !{!"llvm.loop.parallel_accesses", !2}
!5 = !{!"llvm.loop.vectorize.followup_vectorized", !4, !7, !8}
!6 = !{!"llvm.loop.vectorize.followup_epilogue", !9}
!7 = !{!"llvm.loop.mustprogress"}
!8 = !{!"llvm.loop.unroll.count", i32 3}
!9 = distinct !{!9, !4, !8}
