; RUN: opt -S -passes='loop-mssa(simple-loop-unswitch<nontrivial>)' %s
; Partial unswitching loads from %mode before the call, which may be what stops the program if %mode is null.
declare void @require(ptr) memory(inaccessiblemem: readwrite)
declare void @update()

define void @serve(ptr %mode) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %i1, %next ]
  call void @require(ptr %mode)
  %now = load i32, ptr %mode
  %is.idle = icmp eq i32 %now, 0
  br i1 %is.idle, label %next, label %work
work:
  call void @update()
  br label %next
next:
  %i1 = add i32 %i, 1
  %more = icmp ult i32 %i1, 4
  br i1 %more, label %turn, label %done
done:
  ret void
}
