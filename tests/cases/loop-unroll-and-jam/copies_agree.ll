; ARGS: -passes=loop-unroll-and-jam
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; A second freeze could pick another value, so the next iteration must start from this one's very result.
; CHECK-LABEL: @frozen_step(
; CHECK: [[NEXT:%[a-z.0-9]+]] = freeze i32 %sum
; CHECK-NEXT: add i32 [[NEXT]], %step
; CHECK: store i32 [[NEXT]],
define void @frozen_step(ptr noalias %out, i32 %step) {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  %value = phi i32 [ 0, %entry ], [ %value.next, %row.end ]
  br label %cell
cell:
  %j = phi i64 [ 0, %row ], [ %j.next, %cell ]
  %to = getelementptr inbounds [8 x i32], ptr %out, i64 %i, i64 %j
  store i32 %value, ptr %to
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp ult i64 %j.next, 7
  br i1 %more, label %cell, label %row.end
row.end:
  %sum = add i32 %value, %step
  %value.next = freeze i32 %sum
  %last = getelementptr inbounds [8 x i32], ptr %out, i64 %i, i64 7
  store i32 %value.next, ptr %last
  %i.next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done, !llvm.loop !3
done:
  ret void
}

; A scope that is declared in an iteration says nothing of the lanes, which mix iterations.
; CHECK-LABEL: @late_declaration(
; CHECK: phi
; CHECK-NOT: !alias.scope
; CHECK: ret void
define void @late_declaration(ptr noalias %out) {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %cell
cell:
  %j = phi i64 [ 0, %row ], [ %j.next, %cell ]
  %to = getelementptr inbounds [8 x i32], ptr %out, i64 %i, i64 %j
  store i32 1, ptr %to, !alias.scope !0
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp ult i64 %j.next, 7
  br i1 %more, label %cell, label %row.end
row.end:
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %i.next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done, !llvm.loop !4
done:
  ret void
}
declare void @llvm.experimental.noalias.scope.decl(metadata)
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
!3 = distinct !{!3, !5}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll_and_jam.count", i32 2}
