; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; The last match is found as the greatest lane, so a poison index that a later match replaces now spoils the result.
define i32 @before_last_zero(ptr noundef %cells) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %i1, %turn ]
  %found = phi i32 [ 100, %entry ], [ %found1, %turn ]
  %cell = getelementptr inbounds i32, ptr %cells, i32 %i
  %v = load i32, ptr %cell
  %is.zero = icmp eq i32 %v, 0
  %previous = sub nuw nsw i32 %i, 1
  %found1 = select i1 %is.zero, i32 %previous, i32 %found
  %i1 = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %i1, 4
  br i1 %more, label %turn, label %done
done:
  ret i32 %found1
}
