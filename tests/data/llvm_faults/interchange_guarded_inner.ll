; RUN: opt -S -passes=loop-interchange -cache-line-size=64 -loop-interchange-profitabilities=ignore %s
; The inner loop becomes the outer one without its guard, so it runs, and overflows, where it was skipped.
define void @wait(i1 noundef %is.wanted, i8 %height) {
entry:
  br label %columns
columns:
  %column = phi i64 [ 0, %entry ], [ %column1, %columns.end ]
  br i1 %is.wanted, label %rows, label %columns.end
rows:
  %row = phi i8 [ 0, %columns ], [ %row1, %rows ]
  %row1 = add nuw nsw i8 %row, 1
  %more.rows = icmp ne i8 %row1, %height
  br i1 %more.rows, label %rows, label %columns.end
columns.end:
  %column1 = add nuw nsw i64 %column, 1
  %more.columns = icmp ne i64 %column1, 4
  br i1 %more.columns, label %columns, label %done
done:
  ret void
}
