; A loop goes only if it, and every cycle inside it, is sure to end.
; ARGS: -passes=loop-deletion -verify-each -loopify-each -S

; CHECK-LABEL: @counted(
; CHECK-NOT: label %loop
define void @counted(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @may_spin(
; CHECK: br i1 %more, label %loop
define void @may_spin(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @loop_promises(
; CHECK-NOT: label %loop
define void @loop_promises(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !1
done:
  ret void
}

; CHECK-LABEL: @function_promises(
; CHECK-NOT: label %loop
define void @function_promises(i32 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @only_outer_promises(
; CHECK: br i1 %more, label %loop
define void @only_outer_promises(i1 %again, i1 %more) {
entry:
  br label %outer
outer:
  br label %loop
loop:
  br i1 %more, label %loop, label %latch
latch:
  br i1 %again, label %outer, label %done, !llvm.loop !2
done:
  ret void
}

; CHECK-LABEL: @only_inner_promises(
; CHECK-NOT: label %loop
; CHECK: br i1 %again, label %outer, label %done{{$}}
define void @only_inner_promises(i1 %again, i1 %more) {
entry:
  br label %outer
outer:
  br label %loop
loop:
  br i1 %more, label %loop, label %latch, !llvm.loop !3
latch:
  br i1 %again, label %outer, label %done
done:
  ret void
}

; CHECK-LABEL: @both_promise(
; CHECK-NOT: br i1
define void @both_promise(i1 %again, i1 %more) {
entry:
  br label %outer
outer:
  br label %loop
loop:
  br i1 %more, label %loop, label %latch, !llvm.loop !4
latch:
  br i1 %again, label %outer, label %done, !llvm.loop !5
done:
  ret void
}

; CHECK-LABEL: @irreducible_inside(
; CHECK: br i1 %more, label %loop
define void @irreducible_inside(i1 %side, i1 %spin, i1 %more) {
entry:
  br label %loop
loop:
  br i1 %side, label %left, label %right
left:
  br label %right
right:
  br i1 %spin, label %left, label %latch
latch:
  br i1 %more, label %loop, label %done, !llvm.loop !6
done:
  ret void
}

; CHECK-LABEL: @irreducible_must_end(
; CHECK-NOT: label %loop
define void @irreducible_must_end(i1 %side, i1 %spin, i1 %more) mustprogress {
entry:
  br label %loop
loop:
  br i1 %side, label %left, label %right
left:
  br label %right
right:
  br i1 %spin, label %left, label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @no_exit(
; CHECK-NEXT: entry:
; CHECK-NEXT: unreachable
define void @no_exit() mustprogress {
entry:
  br label %loop
loop:
  br label %loop
}

!0 = !{!"llvm.loop.mustprogress"}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
!3 = distinct !{!3, !0}
!4 = distinct !{!4, !0}
!5 = distinct !{!5, !0}
!6 = distinct !{!6, !0}
