; 1001 iterations are 250 groups and one more. Weights keep the frequency of each block.
; ARGS: -passes=loop-unroll
declare void @tick(i32)

; CHECK: br i1 {{.*}} label %loop.main, label %loop.rest, !prof [[GROUPS:![0-9]+]]
; CHECK: br i1 %more, label %loop, {{.*}} !prof [[REST:![0-9]+]]
; CHECK: define void @in_place
; CHECK: label %done, !prof [[GROUPS]]
; CHECK: [[GROUPS]] = !{!"branch_weights", i32 1069457573, i32 4284251}
; CHECK: [[REST]] = !{!"branch_weights", i32 536691985, i32 537049839}
; CHECK: estimated_trip_count", i32 250}
; CHECK: estimated_trip_count", i32 1}
; CHECK: estimated_trip_count", i32 251}
define void @with_remainder(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @tick(i32 %i)
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0, !prof !3
done:
  ret void
}

define void @in_place() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @tick(i32 %i)
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 1001
  br i1 %more, label %loop, label %done, !llvm.loop !4, !prof !3
done:
  ret void
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.unroll.count", i32 4}
!2 = !{!"llvm.loop.estimated_trip_count", i32 1001}
!3 = !{!"branch_weights", i32 1000, i32 1}
!4 = distinct !{!4, !1, !2}
