; One exiting block and one exit block, but two exit edges: the nest is left whole, with the reason.
; ARGS: -passes=loop(loop-unroll-and-jam) -allow-unroll-and-jam -unroll-and-jam-count=4 -pass-remarks-missed=loop-unroll-and-jam
; STDERR: the loop is not jammed: a loop of the nest may never end
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i64 [ %i, %outer ], [ %sum.next, %inner ]
  %from = getelementptr inbounds i64, ptr %in, i64 %j
  %item = load i64, ptr %from
  %sum.next = add i64 %sum, %item
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp ult i64 %j.next, 300
  br i1 %more, label %inner, label %after
after:
  %total = phi i64 [ %sum.next, %inner ]
  %to = getelementptr inbounds i64, ptr %out, i64 %i
  store i64 %total, ptr %to
  br label %latch
latch:
  %i.next = add nuw nsw i64 %i, 1
  switch i64 %total, label %outer [ i64 50, label %done
                                    i64 70, label %done ]
done:
  ret void
found:
  ret void
}
; CHECK: store i64
; CHECK-NOT: store i64
