; RUN: opt -S -passes='loop(indvars)' %s
; The outer loop is left at once, as if its inner loop, which promises nothing, were sure to end.
define void @spin(i32 noundef %count, i1 noundef %is.stuck) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i1, %next ]
  %more = icmp ult i32 %i, %count
  br i1 %more, label %wait, label %done
wait:
  br i1 %is.stuck, label %wait, label %next
next:
  %i1 = add i32 %i, 1
  br label %test
done:
  ret void
}
