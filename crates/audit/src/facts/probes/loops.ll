; Loops whose hints and promises are easy to strand, and facts in loops. Every opt from 16 on must read this.

; The loop updates a local cell as a "length" only when asked; at first the cell is a "counter".
define i32 @promoted_cell(i32 %rounds, i32 %when) {
entry:
  %cell = alloca i32, align 4
  store i32 27, ptr %cell, align 4, !tbaa !3
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %hit = icmp eq i32 %i, %when
  br i1 %hit, label %bump, label %latch
bump:
  %old = load i32, ptr %cell, align 4, !tbaa !4
  %new = add i32 %old, 5
  store i32 %new, ptr %cell, align 4, !tbaa !4
  br label %latch
latch:
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i.next, %rounds
  br i1 %more, label %head, label %done
done:
  %out = load i32, ptr %cell, align 4, !tbaa !3
  ret i32 %out
}
!0 = !{!"facts root"}
!1 = !{!"counter", !0, i64 0}
!2 = !{!"length", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

; Two back edges share a header; only one says mustprogress.
define i32 @two_latches(i1 %ready, i1 %polite) {
entry:
  br label %poll
poll:
  br i1 %ready, label %done, label %choose
choose:
  br i1 %polite, label %bounded, label %forever
bounded:
  br label %poll, !llvm.loop !5
forever:
  br label %poll
done:
  ret i32 2
}
!5 = distinct !{!5, !6}
!6 = !{!"llvm.loop.mustprogress"}

; The inner loop is finite and mustprogress; the outer loop promises nothing and spins forever on some inputs.
define i32 @endless_outer(i32 %key, i32 %width) {
entry:
  br label %retry
retry:
  %try = phi i32 [ 0, %entry ], [ %try.next, %again ]
  %stepped = add i32 %try, 2
  %try.next = and i32 %stepped, 7
  %found = icmp eq i32 %try, %key
  br i1 %found, label %done, label %scan
scan:
  %j = phi i32 [ 0, %retry ], [ %j.next, %scan ]
  %j.next = add i32 %j, 1
  %more = icmp ult i32 %j.next, %width
  br i1 %more, label %scan, label %again, !llvm.loop !7
again:
  br label %retry
done:
  ret i32 2
}
!7 = distinct !{!7, !8}
!8 = !{!"llvm.loop.mustprogress"}

; Each trip stores a[i] in the header and loads it back in the body, so the trips are independent.
define void @parallel_halves(ptr noalias %a, ptr noalias %b, ptr noalias %ix, i64 %n) {
entry:
  br label %h
h:
  %i = phi i64 [0,%entry],[%i1,%body]
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %i, ptr %p, !llvm.access.group !11
  %c = icmp slt i64 %i, %n
  br i1 %c, label %body, label %x
body:
  %kp = getelementptr inbounds i64, ptr %ix, i64 %i
  %k = load i64, ptr %kp, !llvm.access.group !11
  %q = getelementptr inbounds i64, ptr %a, i64 %k
  %v = load i64, ptr %q, !llvm.access.group !11
  %o = getelementptr inbounds i64, ptr %b, i64 %i
  store i64 %v, ptr %o, !llvm.access.group !11
  %i1 = add nsw i64 %i, 1
  br label %h, !llvm.loop !9
x:
  ret void
}
!9 = distinct !{!9, !10, !12, !13}
!10 = !{!"llvm.loop.parallel_accesses", !11}
!11 = distinct !{}
!12 = !{!"llvm.loop.vectorize.width", i32 4}
!13 = !{!"llvm.loop.vectorize.enable", i1 true}

; Rows are independent, so the outer loop is marked parallel; the inner loop carries a dependence.
@parallel_rows.grid = global [34 x i32] zeroinitializer, align 16
define void @parallel_rows(ptr %m, i64 %lag) {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  %i.next = add nuw nsw i64 %i, 1
  %base = getelementptr inbounds [17 x i32], ptr %m, i64 %i
  %row.more = icmp ult i64 %i, 2
  br i1 %row.more, label %col, label %done
col:
  %j = phi i64 [ 0, %row ], [ %j.next, %col ]
  %from = getelementptr inbounds i32, ptr %base, i64 %j
  %v = load i32, ptr %from, align 4, !llvm.access.group !16
  %w = add i32 %v, 10
  %to = getelementptr inbounds i32, ptr %from, i64 %lag
  store i32 %w, ptr %to, align 4, !llvm.access.group !16
  %j.next = add nuw nsw i64 %j, 1
  %col.more = icmp ult i64 %j.next, 16
  br i1 %col.more, label %col, label %row.end
row.end:
  br label %row, !llvm.loop !14
done:
  ret void
}
define void @parallel_rows.call() {
  call void @parallel_rows(ptr @parallel_rows.grid, i64 1)
  ret void
}
!14 = distinct !{!14, !15}
!15 = !{!"llvm.loop.parallel_accesses", !16}
!16 = distinct !{}

; The inner back edge is never taken; breaking it moves the inner latch out of the outer loop.
define i32 @dead_inner_edge() {
entry:
  br label %round
round:
  %level = phi i32 [ 0, %entry ], [ %level.next, %again ]
  br label %probe
probe:
  switch i32 %level, label %other [
    i32 11, label %again
    i32 9, label %matched
  ]
other:
  br i1 false, label %probe, label %gave.up
again:
  %level.next = add nuw nsw i32 %level, 1
  br label %round
matched:
  ret i32 500
gave.up:
  %seen = phi i32 [ %level, %other ]
  %out = add i32 %seen, 30
  ret i32 %out
}

; One store writes cell i+j, so a later row overwrites what an earlier row wrote at a larger j.
define void @diagonals(ptr %m) {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %col
col:
  %j = phi i64 [ 0, %row ], [ %j.next, %col ]
  %diag = add nuw nsw i64 %i, %j
  %to = getelementptr inbounds i32, ptr %m, i64 %diag
  %mark = trunc i64 %i to i32
  store i32 %mark, ptr %to, align 4
  %j.next = add nuw nsw i64 %j, 1
  %col.more = icmp ne i64 %j.next, 3
  br i1 %col.more, label %col, label %row.end
row.end:
  %i.next = add nuw nsw i64 %i, 1
  %row.more = icmp ne i64 %i.next, 4
  br i1 %row.more, label %row, label %done
done:
  ret void
}

; The loop may be left through a call before it reaches a noundef call whose result would be poison.
declare void @may_leave(i32)
declare i32 @llvm.ctlz.i32(i32, i1)
define i32 @late_noundef(i32 %v, i32 %rounds) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %i.next, %body ]
  call void @may_leave(i32 %v)
  %lead = call noundef i32 @llvm.ctlz.i32(i32 0, i1 true)
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i.next, %rounds
  br i1 %more, label %body, label %done
done:
  %out = phi i32 [ %lead, %body ]
  ret i32 %out
}

; The latch is empty, a branch on a flag can be threaded or unswitched, and one load is invariant but guarded.
define i32 @guarded_sum(ptr %p, ptr dereferenceable(4) align 4 %q, i32 %count, i1 %adds) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %latch ]
  %more = icmp slt i32 %i, %count
  br i1 %more, label %body, label %done
body:
  br i1 %adds, label %add, label %join
add:
  %step = load i32, ptr %q, align 4, !range !{i32 1, i32 3}, !noundef !{}
  %added = add i32 %sum, %step
  br label %join
join:
  %sum.next = phi i32 [ %added, %add ], [ %sum, %body ]
  %stores = phi i1 [ true, %add ], [ false, %body ]
  %i.next = add nsw i32 %i, 1
  br i1 %stores, label %store, label %latch
store:
  %at = getelementptr inbounds i32, ptr %p, i32 %i
  store i32 %sum.next, ptr %at, align 4
  br label %latch
latch:
  br label %test
done:
  ret i32 %sum
}
