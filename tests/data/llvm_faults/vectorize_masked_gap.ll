; RUN: opt -S -passes=loop-vectorize -mtriple=aarch64-linux-gnu -mattr=+sve2 -force-target-instruction-cost=1 %s
; The mask of a wide load leaves its gaps on, so it reads one cell past the last that the loop reads.
define void @pick_odd(ptr noalias noundef %from, ptr noalias noundef %to, i32 noundef %wanted) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %next ]
  %narrow = trunc i64 %i to i32
  %is.wanted = icmp eq i32 %narrow, %wanted
  br i1 %is.wanted, label %copy, label %next
copy:
  %twice = shl nuw nsw i64 %i, 1
  %odd = or disjoint i64 %twice, 1
  %source = getelementptr inbounds i32, ptr %from, i64 %odd
  %v = load i32, ptr %source
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %v, ptr %target
  br label %next
next:
  %i1 = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i1, 41
  br i1 %more, label %turn, label %done
done:
  ret void
}
