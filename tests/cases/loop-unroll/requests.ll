; A request is met exactly, or refused with its reason.
; ARGS: -passes=loop-unroll --report-hints
declare void @barrier() convergent
declare void @once() noduplicate

define void @constant_count(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 1001
  br i1 %more, label %body, label %done, !llvm.loop !0
done:
  ret void
}
; CHECK-LABEL: @constant_count(
; CHECK-COUNT-4: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'constant_count': unroll.count(4): applied: unrolled 4 times{{$}}

define void @run_time_count(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done, !llvm.loop !1
done:
  ret void
}
; CHECK-LABEL: @run_time_count(
; CHECK-COUNT-5: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'run_time_count': unroll.count(4): applied: unrolled 4 times, with a remainder loop

define void @no_count(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %body, label %done, !llvm.loop !2
done:
  ret void
}
; CHECK-LABEL: @no_count(
; CHECK-COUNT-4: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'no_count': unroll.count(4): applied: unrolled 4 times{{$}}

define void @convergent(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  call void @barrier()
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done, !llvm.loop !3
done:
  ret void
}
; CHECK-LABEL: @convergent(
; CHECK-COUNT-4: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'convergent': unroll.count(4): applied: unrolled 4 times{{$}}

define void @full(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 300
  br i1 %more, label %body, label %done, !llvm.loop !4
done:
  ret void
}
; CHECK-LABEL: @full(
; CHECK-COUNT-300: store volatile
; CHECK-NOT: {{store volatile|phi}}
; STDERR: hint: in function 'full': unroll.full: applied: unrolled fully, 300 times

define void @full_by_bound(ptr %p, i32 %n) {
entry:
  %few = and i32 %n, 3
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %few
  br i1 %more, label %body, label %done, !llvm.loop !5
done:
  ret void
}
; CHECK-LABEL: @full_by_bound(
; CHECK-COUNT-3: store volatile
; CHECK-NOT: {{store volatile|phi}}
; STDERR: hint: in function 'full_by_bound': unroll.full: applied

define void @full_without_bound(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %body, label %done, !llvm.loop !6
done:
  ret void
}
; CHECK-LABEL: @full_without_bound(
; CHECK: store volatile
; CHECK-NOT: store volatile
; STDERR: warning: in function 'full_without_bound': the loop is not unrolled: no bound

define void @too_large(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 1000000
  br i1 %more, label %body, label %done, !llvm.loop !7
done:
  ret void
}
; CHECK-LABEL: @too_large(
; CHECK: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'too_large': unroll.full: refused: {{.*}} would pass the limit of 250000

define void @noduplicate(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  call void @once()
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done, !llvm.loop !8
done:
  ret void
}
; CHECK-LABEL: @noduplicate(
; CHECK: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'noduplicate': unroll.count(4): refused: {{.*}} must not be duplicated

define void @disabled(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %body, label %done, !llvm.loop !9
done:
  ret void
}
; CHECK-LABEL: @disabled(
; CHECK: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'disabled': unroll.disable: applied: not unrolled

define void @small_unasked(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %body, label %done
done:
  ret void
}
; CHECK-LABEL: @small_unasked(
; CHECK-COUNT-3: store volatile
; CHECK-NOT: {{store volatile|phi}}

define void @small_with_other_plans(ptr %p, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  store volatile i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %body, label %done, !llvm.loop !10
done:
  ret void
}
; CHECK-LABEL: @small_with_other_plans(
; CHECK: store volatile
; CHECK-NOT: store volatile
; STDERR: hint: in function 'small_with_other_plans': vectorize.width(2): passed on to LLVM

!0 = distinct !{!0, !20}
!1 = distinct !{!1, !20}
!2 = distinct !{!2, !20}
!3 = distinct !{!3, !20}
!4 = distinct !{!4, !21}
!5 = distinct !{!5, !21}
!6 = distinct !{!6, !21}
!7 = distinct !{!7, !21}
!8 = distinct !{!8, !20}
!9 = distinct !{!9, !22}
!10 = distinct !{!10, !23}
!20 = !{!"llvm.loop.unroll.count", i32 4}
!21 = !{!"llvm.loop.unroll.full"}
!22 = !{!"llvm.loop.unroll.disable"}
!23 = !{!"llvm.loop.vectorize.width", i32 2}
