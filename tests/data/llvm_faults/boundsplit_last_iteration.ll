; RUN: opt -S -passes='loop(loop-bound-split)' %s
; The first half stops one short of %count, and the second half takes the other side of the branch.
define void @mark_early(ptr noundef %marks, i32 noundef %count) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %i1, %next ]
  %is.early = icmp ult i32 %i, 100
  br i1 %is.early, label %mark, label %skip
mark:
  %cell = getelementptr inbounds i8, ptr %marks, i32 %i
  store i8 1, ptr %cell
  br label %next
skip:
  br label %next
next:
  %i1 = add i32 %i, 1
  %more = icmp slt i32 %i1, %count
  br i1 %more, label %turn, label %done
done:
  ret void
}
