; RUN: opt -S -passes='loop(loop-interchange)' -cache-line-size=64 -loop-interchange-profitabilities=ignore %s
; The store after the innermost loop stays in the latch of %rows, now outermost, and so runs for the last column only.
define void @mark(ptr noalias noundef %grid) {
entry:
  br label %columns
columns:
  %column = phi i64 [ 0, %entry ], [ %column1, %columns.end ]
  br label %rows
rows:
  %row = phi i64 [ 0, %columns ], [ %row1, %rows.end ]
  br label %wait
wait:
  %tick = phi i64 [ 0, %rows ], [ %tick1, %wait ]
  %tick1 = add i64 %tick, 1
  %more.ticks = icmp ne i64 %tick1, 2
  br i1 %more.ticks, label %wait, label %rows.end
rows.end:
  %cell = getelementptr inbounds [8 x i8], ptr %grid, i64 %row, i64 %column
  store i8 1, ptr %cell
  %row1 = add i64 %row, 1
  %more.rows = icmp ne i64 %row1, 4
  br i1 %more.rows, label %rows, label %columns.end
columns.end:
  %column1 = add i64 %column, 1
  %more.columns = icmp ne i64 %column1, 3
  br i1 %more.columns, label %columns, label %done
done:
  ret void
}
