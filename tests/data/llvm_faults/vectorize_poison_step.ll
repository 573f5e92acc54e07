; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; The first lane becomes 7 + 0 * %step, which is poison with %step. The loop stored 7.
define void @ramp(ptr noundef %out, i32 %step) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %turn ]
  %level = phi i32 [ 7, %entry ], [ %level1, %turn ]
  %cell = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %level, ptr %cell
  %level1 = add i32 %level, %step
  %i1 = add i64 %i, 1
  %more = icmp ne i64 %i1, 16
  br i1 %more, label %turn, label %done
done:
  ret void
}
