; Column sums, whose outer loop asks for four lanes. Six columns leave two for the scalar loop.
; ARGS: -passes=print<nest>,loop-vectorize-outer --report-hints
; PRINTS: 6 12 16
; STDERR: for i in 0..columns
; STDERR: for j in 0..2: t0 = t0 + in[j][i]
; STDERR: do not overlap
; STDERR: applied: vectorized with 4 lanes
; CHECK: add <4 x i32>
; CHECK: store <4 x i32>
@format = private constant [10 x i8] c"%d %d %d\0A\00"
@table = global [12 x i32] [i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11]
@sums = global [6 x i32] zeroinitializer

declare i32 @printf(ptr, ...)

define void @subject(ptr %in, ptr %out, i64 %columns) noinline {
entry:
  br label %column
column:
  %i = phi i64 [ 0, %entry ], [ %i.next, %column.end ]
  br label %row
row:
  %j = phi i64 [ 0, %column ], [ %j.next, %row ]
  %sum = phi i32 [ 0, %column ], [ %sum.next, %row ]
  %start = mul nsw i64 %j, %columns
  %index = add nsw i64 %start, %i
  %from = getelementptr inbounds i32, ptr %in, i64 %index
  %cell = load i32, ptr %from
  %sum.next = add i32 %sum, %cell
  %j.next = add nsw i64 %j, 1
  %more = icmp slt i64 %j.next, 2
  br i1 %more, label %row, label %column.end
column.end:
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum.next, ptr %to
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, %columns
  br i1 %again, label %column, label %done, !llvm.loop !0
done:
  ret void
}

define i32 @main() {
  call void @subject(ptr @table, ptr @sums, i64 6)
  %first = load i32, ptr @sums
  %fourth = load i32, ptr getelementptr (i32, ptr @sums, i64 3)
  %last = load i32, ptr getelementptr (i32, ptr @sums, i64 5)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %fourth, i32 %last)
  ret i32 0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
