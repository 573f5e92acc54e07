; RUN: opt -S -passes='loop-mssa(simple-loop-unswitch<nontrivial>)' %s
; The branch on %is.loud is hoisted with no freeze, though the loop before it may never end.
define void @poll(i1 %is.loud, ptr noundef %out) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %i1, %next ]
  br label %wait
wait:
  %is.stuck = icmp eq i32 %i, 0
  br i1 %is.stuck, label %wait, label %choose
choose:
  br i1 %is.loud, label %tell, label %next
tell:
  store i32 %i, ptr %out
  br label %next
next:
  %i1 = add i32 %i, 1
  %more = icmp ult i32 %i1, 4
  br i1 %more, label %turn, label %done
done:
  ret void
}
