; ARGS: -passes=loop(loop-rotate) -pass-remarks-missed=loop-rotate
declare void @barrier() convergent
declare void @once() noduplicate

define i32 @plain(ptr %p, i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done, !prof !{!"branch_weights", i32 90, i32 10}
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %head, !llvm.loop !0
done:
  ret i32 %i
}
; CHECK-LABEL: @plain(
; CHECK: icmp slt i32 0, %n
; CHECK: store volatile
; CHECK: %more = icmp slt i32 %next, %n
; CHECK-NEXT: br i1 %more, label %head, {{.*}} !prof {{.*}} !llvm.loop !0

define void @guard_that_always_passes(ptr %p) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, 8
  br i1 %more, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %head
done:
  ret void
}
; CHECK-LABEL: @guard_that_always_passes(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %head

define void @convergent(ptr %p, i1 %c) {
entry:
  br label %head
head:
  call void @barrier()
  br i1 %c, label %body, label %done
body:
  store volatile i32 0, ptr %p
  br label %head
done:
  ret void
}
; STDERR: in function 'convergent': did not rotate the loop: its header must not be copied

define void @noduplicate(ptr %p, i1 %c) {
entry:
  br label %head
head:
  call void @once()
  br i1 %c, label %body, label %done
body:
  store volatile i32 0, ptr %p
  br label %head
done:
  ret void
}
; STDERR: in function 'noduplicate': did not rotate

define void @optnone(ptr %p, i1 %c) noinline optnone {
entry:
  br label %head
head:
  br i1 %c, label %body, label %done
body:
  store volatile i32 0, ptr %p
  br label %head
done:
  ret void
}
; CHECK-LABEL: @optnone(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %head

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
