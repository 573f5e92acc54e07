; ARGS: -passes=jump-threading -pass-remarks-missed=jump-threading
declare i1 @more()

; An iteration still starts at the header, so the new latch keeps the promises too.
define void @a_new_latch_has_the_hint() {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %latch, label %ask
ask:
  %d = call i1 @more()
  br label %latch
latch:
  %again = phi i1 [ true, %loop ], [ %d, %ask ]
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
; CHECK-LABEL: @a_new_latch_has_the_hint(
; CHECK: br i1 %c, label %loop, label %ask, !llvm.loop !0
; CHECK: br i1 %d, label %loop, label %done, !llvm.loop !0

define void @an_inner_latch_does_not_become_the_outer_one() {
entry:
  br label %outer
outer:
  %c = call i1 @more()
  br i1 %c, label %inner, label %ask
inner:
  %d = call i1 @more()
  br i1 %d, label %inner, label %latch
ask:
  %e = call i1 @more()
  br label %latch
latch:
  %again = phi i1 [ true, %inner ], [ %e, %ask ]
  br i1 %again, label %outer, label %done, !llvm.loop !1
done:
  ret void
}
; CHECK-LABEL: @an_inner_latch_does_not_become_the_outer_one(
; CHECK: br i1 %d, label %inner, label %latch.thread{{$}}
; CHECK: br label %outer, !llvm.loop !1
; CHECK: br i1 %e, label %outer, label %done, !llvm.loop !1

define void @never_through_a_header() {
entry:
  br label %loop
loop:
  %go = phi i1 [ true, %entry ], [ %c, %body ]
  br i1 %go, label %body, label %done
body:
  %c = call i1 @more()
  br label %loop
done:
  ret void
}
; CHECK-LABEL: @never_through_a_header(
; CHECK: %go = phi i1
; STDERR: 'never_through_a_header': an edge decides this branch, but its block is the header of a loop

!0 = distinct !{!0, !2, !3}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.count", i32 4}
!3 = !{!"llvm.loop.parallel_accesses", !4}
!4 = distinct !{}
