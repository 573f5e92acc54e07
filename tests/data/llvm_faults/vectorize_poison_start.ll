; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; %lagging counts as an induction from %first, so poison in its first value spreads to all later ones.
define void @offsets(ptr noundef %out, i32 noundef %stride) {
entry:
  %first = mul nuw i32 %stride, 3
  br label %turn
turn:
  %i = phi i32 [ 4, %entry ], [ %i1, %turn ]
  %lagging = phi i32 [ %first, %entry ], [ %offset, %turn ]
  %cell = getelementptr inbounds i32, ptr %out, i32 %i
  store i32 %lagging, ptr %cell
  %offset = mul i32 %i, %stride
  %i1 = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %i1, 20
  br i1 %more, label %turn, label %done
done:
  ret void
}
