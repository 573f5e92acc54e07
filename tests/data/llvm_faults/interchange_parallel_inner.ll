; RUN: opt -S -passes=loop-interchange -cache-line-size=64 -loop-interchange-profitabilities=ignore %s
; The inner loop is parallel within one row. As the outer loop it is not, but it still says so.
define void @diagonals(ptr noalias noundef %grid) {
entry:
  br label %rows
rows:
  %row = phi i64 [ 0, %entry ], [ %row1, %rows.end ]
  %below = add nuw nsw i64 %row, 1
  br label %columns
columns:
  %column = phi i64 [ 0, %rows ], [ %column1, %columns ]
  %column1 = add nuw nsw i64 %column, 1
  %here = getelementptr inbounds [8 x i32], ptr %grid, i64 %row, i64 %column
  store i32 1, ptr %here, !llvm.access.group !1
  %ahead = getelementptr inbounds [8 x i32], ptr %grid, i64 %below, i64 %column1
  store i32 2, ptr %ahead, !llvm.access.group !1
  %more.columns = icmp ne i64 %column1, 6
  br i1 %more.columns, label %columns, label %rows.end, !llvm.loop !0
rows.end:
  %row1 = add nuw nsw i64 %row, 1
  %more.rows = icmp ne i64 %row1, 4
  br i1 %more.rows, label %rows, label %done
done:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.parallel_accesses", !1}}
!1 = distinct !{}
