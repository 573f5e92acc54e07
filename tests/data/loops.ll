; Loops of the shapes that random programs seldom have, for the passes that change nothing else.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

define void @row_sums(ptr noalias %sums, ptr noalias %cells, i64 noundef %size) {
entry:
  %few = and i64 %size, 7
  %rows = add i64 %few, 1
  br label %outer
outer:
  %row = phi i64 [ 0, %entry ], [ %next_row, %latch ]
  br label %inner
inner:
  %column = phi i64 [ 0, %outer ], [ %next_column, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %new_sum, %inner ]
  %at = getelementptr inbounds [8 x i32], ptr %cells, i64 %row, i64 %column
  %cell = load i32, ptr %at, align 4
  %new_sum = add i32 %sum, %cell
  %next_column = add nuw nsw i64 %column, 1
  %more_columns = icmp ult i64 %next_column, 3
  br i1 %more_columns, label %inner, label %latch
latch:
  %out = getelementptr inbounds i32, ptr %sums, i64 %row
  store i32 %new_sum, ptr %out, align 4
  %next_row = add nuw nsw i64 %row, 1
  %more_rows = icmp ult i64 %next_row, %rows
  br i1 %more_rows, label %outer, label %done, !llvm.loop !0
done:
  ret void
}

define i32 @polynomial(ptr %coefficients, i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %value = phi i32 [ 0, %entry ], [ %new_value, %loop ]
  %at = getelementptr inbounds i32, ptr %coefficients, i64 %i
  %coefficient = load i32, ptr %at, align 4
  %scaled = mul i32 %value, %x
  %new_value = add i32 %scaled, %coefficient
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %loop, label %done, !llvm.loop !1
done:
  ret i32 %new_value
}

define i8 @idle(i8 noundef %count, i8 %x) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %unused = mul i8 %i, %x
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret i8 %x
}

!0 = distinct !{!0, !{!"llvm.loop.unroll_and_jam.count", i32 2}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.full"}}
