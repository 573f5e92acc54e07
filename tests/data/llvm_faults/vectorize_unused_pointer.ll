; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; The overlap check branches on %to, which may be poison where nothing is stored through it.
define void @copy_marked(ptr noundef %from, ptr %to, i64 noundef %n) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %next ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %v = load i32, ptr %source
  %marked = icmp slt i32 %v, 0
  br i1 %marked, label %copy, label %next
copy:
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %v, ptr %target
  br label %next
next:
  %i1 = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %i1, %n
  br i1 %more, label %turn, label %done
done:
  ret void
}
