; ARGS: -passes=simplifycfg
declare i1 @more()

define void @the_hint_follows_an_empty_latch() {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %latch, label %done
latch:
  br label %loop, !llvm.loop !0
done:
  ret void
}
; CHECK-LABEL: @the_hint_follows_an_empty_latch(
; CHECK: br i1 %c, label %loop, label %done, !llvm.loop !0

define void @one_branch_never_closes_two_loops() {
entry:
  br label %outer
outer:
  %c = call i1 @more()
  br i1 %c, label %inner, label %done
inner:
  %d = call i1 @more()
  br i1 %d, label %inner, label %latch
latch:
  br label %outer, !llvm.loop !1
done:
  ret void
}
; CHECK-LABEL: @one_branch_never_closes_two_loops(
; CHECK: br i1 %d, label %inner, label %latch{{$}}
; CHECK: br label %outer, !llvm.loop

define void @two_loops_never_share_a_header() {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %c = call i1 @more()
  br i1 %c, label %inner, label %latch, !llvm.loop !2
latch:
  %d = call i1 @more()
  br i1 %d, label %outer, label %done
done:
  ret void
}
; CHECK-LABEL: @two_loops_never_share_a_header(
; CHECK: outer:
; CHECK-NEXT: br label %inner
; CHECK: br i1 %d, label %outer, label %done{{$}}

define void @the_hint_of_a_dead_loop_goes_with_it() {
entry:
  br label %outer
outer:
  %c = call i1 @more()
  br label %inner
inner:
  br i1 false, label %inner, label %latch, !llvm.loop !3
latch:
  br i1 %c, label %outer, label %done
done:
  ret void
}
; CHECK-LABEL: @the_hint_of_a_dead_loop_goes_with_it(
; CHECK: br i1 %c, label %outer, label %done{{$}}

define void @a_latch_folded_into_the_header_brings_its_hint(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %c = call i1 @more()
  br i1 %c, label %latch, label %done
latch:
  %next = add i32 %i, 1
  %d = icmp slt i32 %next, %n
  br i1 %d, label %loop, label %done, !llvm.loop !4
done:
  ret void
}
; CHECK-LABEL: @a_latch_folded_into_the_header_brings_its_hint(
; CHECK: [[BOTH:%\d+]] = select i1 %c, i1 %d, i1 false
; CHECK-NEXT: br i1 [[BOTH]], label %loop, label %done, !llvm.loop

define void @no_edge_goes_round_a_header() {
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
; CHECK-LABEL: @no_edge_goes_round_a_header(
; CHECK: %go = phi i1
; CHECK-NEXT: br i1 %go

!0 = distinct !{!0, !5}
!1 = distinct !{!1, !6}
!2 = distinct !{!2, !6}
!3 = distinct !{!3, !6}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.count", i32 4}
!6 = !{!"llvm.loop.mustprogress"}
