; A request is recovered where its owner is certain. A promise never is.
; ARGS: -passes=repair-loop-hints
define void @on_some_latches(i1 %c, i1 %d) {
entry:
  br label %head
head:
  br i1 %c, label %one, label %two
one:
  br label %head, !llvm.loop !0
two:
  br i1 %d, label %head, label %done
done:
  ret void
}
; CHECK-LABEL: @on_some_latches(
; CHECK: br label %head, !llvm.loop [[SOME:![0-9]+]]
; CHECK: br i1 %d, label %head, label %done, !llvm.loop [[SOME]]

define void @on_another_branch(i1 %c) {
entry:
  br label %head
head:
  br i1 %c, label %skip, label %cleanup
skip:
  br label %cleanup, !llvm.loop !1
cleanup:
  br i1 %c, label %head, label %done
done:
  ret void
}
; CHECK-LABEL: @on_another_branch(
; CHECK: br label %cleanup{{$}}
; CHECK: label %head, label %done, !llvm.loop [[OTHER:![0-9]+]]

; The guard of the inner loop has a stale copy of its id, which is not the outer loop's.
define void @stale_copy(i1 %c) {
entry:
  br label %outer
outer:
  br i1 %c, label %inner, label %latch, !llvm.loop !2
inner:
  br i1 %c, label %inner, label %latch, !llvm.loop !2
latch:
  br i1 %c, label %outer, label %done
done:
  ret void
}
; CHECK-LABEL: @stale_copy(
; CHECK: label %inner, label %latch{{$}}
; CHECK: label %inner, label %latch, !llvm.loop !2
; CHECK: label %outer, label %done{{$}}

define void @one_branch_closes_two(i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 %c, label %inner, label %outer, !llvm.loop !3
}
; CHECK-LABEL: @one_branch_closes_two(
; CHECK: br i1 %c, label %inner, label %outer.backedge, !llvm.loop [[INNER:![0-9]+]]
; CHECK: br label %outer{{$}}

!0 = distinct !{!0, !8, !9}
!1 = distinct !{!1, !8, !9}
!2 = distinct !{!2, !8}
!3 = distinct !{!3, !8, !9}
!8 = !{!"llvm.loop.unroll.count", i32 4}
!9 = !{!"llvm.loop.mustprogress"}
; CHECK-LABEL: !9 =
; CHECK: [[SOME]] = distinct !{[[SOME]], !8}
; CHECK: [[OTHER]] = distinct !{[[OTHER]], !8}
; CHECK: [[INNER]] = distinct !{[[INNER]], !8}
