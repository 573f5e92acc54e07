; ARGS: -passes=indvars -verify-each -loopify-each -S
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; CHECK-LABEL: @in_range(
; CHECK: store volatile i1 true
; CHECK: store volatile i1 %open
define void @in_range(ptr %p, i32 %n) {
entry:
  %enter = icmp sgt i32 %n, 0
  br i1 %enter, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp ult i32 %i, %n
  store volatile i1 %inside, ptr %p
  %open = icmp slt i32 %i, 7
  store volatile i1 %open, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The first iteration runs whatever %n is.
; CHECK-LABEL: @unguarded(
; CHECK: store volatile i1 %inside
define void @unguarded(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp slt i32 %i, %n
  store volatile i1 %inside, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @divisions(
; CHECK: udiv i32 %i, 3
; CHECK: store volatile i32 %i,
; CHECK: add nuw nsw i32 %i, 1
define void @divisions(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %third = sdiv i32 %i, 3
  store volatile i32 %third, ptr %p
  %rest = srem i32 %i, 64
  store volatile i32 %rest, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 50
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The survivor loses the flag that its twin lacks.
; CHECK-LABEL: @twins(
; CHECK: phi i32
; CHECK-NOT: phi
; CHECK: %next = add i32 %i, 2
define void @twins(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %j.next = add i32 %j, 2
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 2
  %more = icmp ne i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @later_exit(
; CHECK: br i1 true, label %latch, label %trap
define i32 @later_exit(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %fits = icmp ne i32 %i, 10
  br i1 %fits, label %latch, label %trap
latch:
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
trap:
  ret i32 1
done:
  ret i32 0
}

; CHECK-LABEL: @tie_goes_to_the_first_exit(
; CHECK: br i1 %fits, label %latch, label %trap
define i32 @tie_goes_to_the_first_exit(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %fits = icmp ne i32 %i, 9
  br i1 %fits, label %latch, label %trap
latch:
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
trap:
  ret i32 1
done:
  ret i32 0
}
