; ARGS: -passes=loop-unroll-and-jam,loop-unroll --report-hints
; STDERR: 'square': unroll_and_jam.count(2): applied
; STDERR-NEXT: 'square': unroll.count(4): applied: unrolled 4 times
; STDERR: 'triangle': unroll_and_jam.count(2): refused
; STDERR-NEXT: 'triangle': unroll.count(4): refused: it is for the inner loop once that is jammed
define void @square(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %added, %inner ]
  %from = getelementptr inbounds i32, ptr %in, i64 %j
  %term = load i32, ptr %from
  %added = add i32 %sum, %term
  %j.next = add nuw nsw i64 %j, 1
  %again = icmp slt i64 %j.next, %n
  br i1 %again, label %inner, label %latch, !llvm.loop !0
latch:
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %added, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, 64
  br i1 %more, label %outer, label %end, !llvm.loop !1
end:
  ret void
}

define void @triangle(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %added, %inner ]
  %from = getelementptr inbounds i32, ptr %in, i64 %j
  %term = load i32, ptr %from
  %added = add i32 %sum, %term
  %j.next = add nuw nsw i64 %j, 1
  %again = icmp slt i64 %j.next, %i
  br i1 %again, label %inner, label %latch, !llvm.loop !2
latch:
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %added, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i.next, 64
  br i1 %more, label %outer, label %end, !llvm.loop !3
end:
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !4, !5}
!2 = distinct !{!2}
!3 = distinct !{!3, !4, !5}
!4 = !{!"llvm.loop.unroll_and_jam.count", i32 2}
!5 = !{!"llvm.loop.unroll_and_jam.followup_inner", !6}
!6 = !{!"llvm.loop.unroll.count", i32 4}
