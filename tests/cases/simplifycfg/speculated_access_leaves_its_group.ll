; ARGS: -passes=simplifycfg
; The load now runs in iterations where it has a dependence. The store has not moved.
; CHECK: store i32 5, ptr %at{{.*}} !llvm.access.group
; CHECK: %v = load i32, ptr @cells{{(, align 4)?$}}
; CHECK: select
@cells = global [2 x i32] zeroinitializer
define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ 0, %entry ], [ %sum2, %join ]
  %at = getelementptr i32, ptr @cells, i64 %i
  store i32 5, ptr %at, !llvm.access.group !1
  %first = icmp eq i64 %i, 0
  br i1 %first, label %read, label %join
read:
  %v = load i32, ptr @cells, !llvm.access.group !1, !llvm.mem.parallel_loop_access !{!0}
  br label %join
join:
  %w = phi i32 [ %v, %read ], [ 0, %loop ]
  %sum2 = add i32 %sum, %w
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 2
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i32 %sum2
}
!0 = distinct !{!0, !2}
!1 = distinct !{}
!2 = !{!"llvm.loop.parallel_accesses", !1}
