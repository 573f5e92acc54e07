; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; In a parallel loop, four volatile loads become one ordinary load.
define void @sample(ptr noundef %ports, ptr noundef %out) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %turn ]
  %port = getelementptr inbounds i32, ptr %ports, i64 %i
  %v = load volatile i32, ptr %port, !llvm.access.group !1
  %cell = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %v, ptr %cell, !llvm.access.group !1
  %i1 = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %i1, 8
  br i1 %more, label %turn, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.parallel_accesses", !1}}
!1 = distinct !{}
