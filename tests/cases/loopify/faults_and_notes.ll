; What another tool has left of stamped code.
; ARGS: -passes=check-loopify
; EXIT: 1
define void @lost(ptr %p, i1 %c) !backedge.loops !{!1} {
entry:
  br label %body
body:
  store i8 0, ptr %p, !backedge.in_loop !1
  br i1 %c, label %tail, label %done, !llvm.loop !11
tail:
  br label %body
done:
  ret void
}
; STDERR: error: in function 'lost': stamp 1.1 is lost: the loop at %body

define void @moved_outwards(ptr %p) !backedge.loops !{!1, !2} {
entry:
  br label %body
body:
  store i8 0, ptr %p, !backedge.in_loop !1
  store i8 1, ptr %p, !backedge.in_loop !2
  br label %body, !llvm.loop !12
}
; STDERR: note: in function 'moved_outwards': the loop with stamp 1.2 is deleted
; STDERR-NEXT: error: in function 'moved_outwards': stamp 1.2 has moved to the loop at %body, which had stamp 1.1

define void @one_deleted_one_new(ptr %p) !backedge.loops !{!1} {
entry:
  br label %fresh
fresh:
  store i8 0, ptr %p
  br label %fresh
}
; STDERR-NEXT: note: in function 'one_deleted_one_new': the loop at %fresh is new
; STDERR-NEXT: note: in function 'one_deleted_one_new': the loop with stamp 1.1 is deleted
; STDERR-NOT: error

!1 = !{!"backedge.loop.stamp", i32 1, i32 1, i32 1}
!2 = !{!"backedge.loop.stamp", i32 1, i32 2, i32 2}
!11 = distinct !{!11, !1}
!12 = distinct !{!12, !2}
