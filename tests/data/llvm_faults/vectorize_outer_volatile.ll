; RUN: opt -S -passes=loop-vectorize -enable-vplan-native-path -force-vector-width=4 %s
; Vectorizing an outer loop turns its volatile stores into an ordinary scatter.
define void @reset_ports(ptr noundef %ports) {
entry:
  br label %each
each:
  %i = phi i64 [ 0, %entry ], [ %i1, %waited ]
  %port = getelementptr inbounds i32, ptr %ports, i64 %i
  store volatile i32 0, ptr %port
  br label %wait
wait:
  %tick = phi i64 [ 0, %each ], [ %tick1, %wait ]
  %tick1 = add i64 %tick, 1
  %is.over = icmp eq i64 %tick1, 3
  br i1 %is.over, label %waited, label %wait
waited:
  %i1 = add i64 %i, 1
  %is.done = icmp eq i64 %i1, 4
  br i1 %is.done, label %done, label %each, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.vectorize.enable", i1 true}}
