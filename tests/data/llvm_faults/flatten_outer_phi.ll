; RUN: opt -S -passes='loop(loop-flatten)' %s
; %before is the sum at the start of a row. Once the nest is flat, it is the sum at each cell.
define void @row_bases(ptr noalias noundef %out) {
entry:
  br label %rows
rows:
  %row = phi i32 [ 0, %entry ], [ %row1, %rows.end ]
  %before = phi i32 [ 0, %entry ], [ %after, %rows.end ]
  %start = mul i32 %row, 4
  br label %cells
cells:
  %column = phi i32 [ 0, %rows ], [ %column1, %cells ]
  %sum = phi i32 [ %before, %rows ], [ %sum1, %cells ]
  %index = add i32 %column, %start
  %cell = getelementptr inbounds i32, ptr %out, i32 %index
  %v = load i32, ptr %cell
  store i32 %before, ptr %cell
  %sum1 = add i32 %sum, %v
  %column1 = add i32 %column, 1
  %more.cells = icmp ne i32 %column1, 4
  br i1 %more.cells, label %cells, label %rows.end
rows.end:
  %after = phi i32 [ %sum1, %cells ]
  %row1 = add i32 %row, 1
  %more.rows = icmp ne i32 %row1, 3
  br i1 %more.rows, label %rows, label %done
done:
  ret void
}
