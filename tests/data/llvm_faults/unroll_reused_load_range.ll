; RUN: opt -S -passes=loop-unroll -unroll-count=2 %s
; The unused load of the next cell serves for the next copy's load, and keeps its !range.
define void @copy(ptr noalias noundef %from, ptr noalias noundef %to) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %turn ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %v = load i32, ptr %source
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %v, ptr %target
  %i1 = add nuw nsw i64 %i, 1
  %ahead = getelementptr inbounds i32, ptr %from, i64 %i1
  %peek = load i32, ptr %ahead, !range !{i32 100, i32 101}
  %unused = add i32 %peek, 1
  %more = icmp ne i64 %i1, 8
  br i1 %more, label %turn, label %done
done:
  ret void
}
