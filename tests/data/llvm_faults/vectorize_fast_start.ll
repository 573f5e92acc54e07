; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; An infinite %start to which nothing is added goes through a `fast` reduction, which makes it poison.
define float @add_marked(float noundef %start, ptr noundef %marks) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %next ]
  %sum = phi float [ %start, %entry ], [ %sum1, %next ]
  %place = getelementptr inbounds i8, ptr %marks, i64 %i
  %mark = load i8, ptr %place
  %is.marked = icmp eq i8 %mark, 100
  br i1 %is.marked, label %add, label %next
add:
  %more.sum = fadd fast float %sum, 1.0
  br label %next
next:
  %sum1 = phi float [ %sum, %turn ], [ %more.sum, %add ]
  %i1 = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %i1, 4
  br i1 %more, label %turn, label %done
done:
  ret float %sum1
}
