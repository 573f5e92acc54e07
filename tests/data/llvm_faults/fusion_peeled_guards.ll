; RUN: opt -S -passes=loop-fusion -loop-fusion-peel-max-count=3 %s
; With peeling, loops under different guards are fused, and the second runs only if the first does.
define void @fill(ptr noundef %cells, i1 noundef %is.waiting, i1 noundef %is.filling) {
entry:
  br i1 %is.waiting, label %wait.start, label %between
wait.start:
  br label %wait
wait:
  %tick = phi i64 [ 0, %wait.start ], [ %tick1, %wait ]
  %tick1 = add i64 %tick, 1
  %more.ticks = icmp slt i64 %tick1, 9
  br i1 %more.ticks, label %wait, label %wait.end
wait.end:
  br label %between
between:
  br i1 %is.filling, label %fill.start, label %done
fill.start:
  br label %fill
fill:
  %i = phi i64 [ 0, %fill.start ], [ %i1, %fill ]
  %cell = getelementptr inbounds i8, ptr %cells, i64 %i
  store i8 1, ptr %cell
  %i1 = add i64 %i, 1
  %more = icmp slt i64 %i1, 8
  br i1 %more, label %fill, label %fill.end
fill.end:
  br label %done
done:
  ret void
}
