; ARGS: -passes=loop-deletion -verify-each -loopify-each -S

; The hint goes with the back edge.
; CHECK-LABEL: @one_trip(
; CHECK: store volatile i32 0
; CHECK-NOT: llvm.loop
; CHECK-NOT: label %loop
define void @one_trip(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 1
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; CHECK-LABEL: @two_trips(
; CHECK: br i1 %more, label %loop
define void @two_trips(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 2
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @by_guard(
; CHECK: store volatile i32 %n
; CHECK-NOT: br i1
define void @by_guard(ptr %p, i32 %n) {
entry:
  %enter = icmp slt i32 %n, 5
  br i1 %enter, label %loop, label %done
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = sdiv i32 %i, 3
  %more = icmp sgt i32 %i, 9
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Only following the branches of the first iteration shows it.
; CHECK-LABEL: @first_iteration(
; CHECK: latch:
; CHECK-NOT: label %loop
define void @first_iteration(ptr %p) {
entry:
  br label %loop
loop:
  %state = phi i32 [ 4, %entry ], [ %new, %latch ]
  switch i32 %state, label %read [ i32 4, label %latch ]
read:
  %x = load volatile i32, ptr %p
  br label %latch
latch:
  %new = phi i32 [ 0, %loop ], [ %x, %read ]
  %more = icmp ne i32 %new, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; %inner.latch drops out of both loops, so the outer one has a new exit.
; CHECK-LABEL: @new_exit(
; CHECK: inner.latch:
; CHECK-NEXT: phi i32 [ %value, %inner ]
; CHECK-NOT: label %inner{{(,|$)}}
define i32 @new_exit(ptr %p, i1 %leave) {
entry:
  br label %outer
outer:
  %value = load volatile i32, ptr %p
  br label %inner
inner:
  br i1 %leave, label %inner.latch, label %outer
inner.latch:
  store volatile i32 2, ptr %p
  br i1 false, label %inner, label %done
done:
  ret i32 %value
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
