; ARGS: -passes=loop-simplify
declare void @work()
declare i32 @personality(...)

; Several latches become one, and never a nest. The promise of only one of them is not the loop's.
define i32 @latches(i1 %c, i1 %d) {
entry:
  br i1 %c, label %head, label %done
head:
  %i = phi i32 [ 0, %entry ], [ %i, %same ], [ %next, %step ]
  br i1 %d, label %same, label %step
same:
  br label %head, !llvm.loop !0
step:
  %next = add i32 %i, 1
  br i1 %c, label %head, label %done
done:
  %r = phi i32 [ -1, %entry ], [ %next, %step ]
  ret i32 %r
}
; CHECK-LABEL: @latches(
; CHECK: head.preheader:
; CHECK: br label %head.backedge{{$}}
; CHECK: head.backedge:
; CHECK-NEXT: phi i32 [ %i, %same ], [ %next, %step ]
; CHECK-NEXT: br label %head, !llvm.loop [[ID:![0-9]+]]
; CHECK: done.loopexit:

define void @shared_landing_pad() personality ptr @personality {
entry:
  invoke void @work() to label %head unwind label %pad
head:
  invoke void @work() to label %head unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}
; CHECK-LABEL: @shared_landing_pad(
; CHECK-COUNT-2: landingpad
; CHECK: phi { ptr, i32 }

define void @entered_by_address(ptr %to) {
entry:
  indirectbr ptr %to, [label %head, label %done]
head:
  br label %head
done:
  ret void
}
; CHECK-LABEL: @entered_by_address(
; CHECK: indirectbr ptr %to, [label %head, label %done]

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!"llvm.loop.unroll.count", i32 2}
; CHECK: [[ID]] = distinct !{[[ID]], !2}
