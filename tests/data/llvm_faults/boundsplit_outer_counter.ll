; RUN: opt -S -passes='loop(loop-bound-split)' %s
; The pass crashes on an inner loop that branches on the outer loop's induction variable.
define void @mark_last_row(ptr %cells) {
entry:
  br label %rows
rows:
  %row = phi i32 [ 0, %entry ], [ %row1, %rows.end ]
  br label %columns
columns:
  %column = phi i8 [ 0, %rows ], [ %column1, %columns.end ]
  %is.last = icmp eq i32 %row, 5
  br i1 %is.last, label %mark, label %columns.end
mark:
  store i8 %column, ptr %cells
  br label %columns.end
columns.end:
  %column1 = add i8 %column, 1
  %more.columns = icmp ult i8 %column1, 8
  br i1 %more.columns, label %columns, label %rows.end
rows.end:
  %row1 = add i32 %row, 1
  %more.rows = icmp ult i32 %row1, 6
  br i1 %more.rows, label %rows, label %done
done:
  ret void
}
