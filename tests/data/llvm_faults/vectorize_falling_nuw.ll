; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 -force-vector-interleave=1 %s
; The `nuw` of a subtraction goes to the addition of a negative step, which always wraps.
define void @count_down(ptr noalias %a) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 16, %entry ], [ %i1, %turn ]
  %cell = getelementptr inbounds i32, ptr %a, i32 %i
  store i32 %i, ptr %cell
  %i1 = sub nuw nsw i32 %i, 1
  %more = icmp ne i32 %i1, 0
  br i1 %more, label %turn, label %done
done:
  ret void
}
