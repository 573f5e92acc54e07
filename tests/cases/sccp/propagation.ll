; ARGS: -passes=sccp
; PRINTS: 1 100
@format = constant [7 x i8] c"%d %d\0A\00"
declare i32 @printf(ptr, ...)

; Only by assuming that the side is dead can it be shown dead.
; CHECK-LABEL: @optimistic(
; CHECK-NOT: side:
; CHECK: br i1 %again, label %loop, label %done, !llvm.loop
; CHECK: ret i32 1
define i32 @optimistic(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %x = phi i32 [ 1, %entry ], [ %y, %latch ]
  %changed = icmp ne i32 %x, 1
  br i1 %changed, label %side, label %latch
side:
  br label %latch
latch:
  %y = phi i32 [ %x, %loop ], [ 2, %side ]
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret i32 %y
}

; CHECK-LABEL: @counts_past_the_budget(
; CHECK: ret i32 %next
define i32 @counts_past_the_budget() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 100
  br i1 %again, label %loop, label %done
done:
  ret i32 %next
}

; CHECK-LABEL: @cases_out_of_range(
; CHECK: switch
; CHECK-NEXT: i32 2, label %two
; CHECK-NEXT: ]
; CHECK-NOT: nine:
define i32 @cases_out_of_range(i32 %a) {
  %low = and i32 %a, 3
  switch i32 %low, label %other [ i32 9, label %nine
                                  i32 2, label %two ]
nine:
  ret i32 9
two:
  ret i32 2
other:
  ret i32 0
}

; Undef may be taken for one constant, but is in no range.
; CHECK-LABEL: @undef(
; CHECK: %sum = select i1 %small, i32 5, i32 0
define i32 @undef(i32 %way) {
entry:
  switch i32 %way, label %join [ i32 0, label %a
                                 i32 1, label %b ]
a:
  br label %join
b:
  br label %join
join:
  %one = phi i32 [ undef, %entry ], [ 5, %a ], [ 5, %b ]
  %several = phi i32 [ undef, %entry ], [ 1, %a ], [ 2, %b ]
  %small = icmp ult i32 %several, 3
  %sum = select i1 %small, i32 %one, i32 0
  ret i32 %sum
}

; The loop ceases to exist, and its hint goes with it.
; CHECK-LABEL: @runs_once(
; CHECK-NOT: !llvm.loop
; CHECK: ret i32 0
define i32 @runs_once() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %loop ]
  %again = icmp ne i32 %i, 0
  br i1 %again, label %loop, label %done, !llvm.loop !2
done:
  ret i32 %i
}

; CHECK-LABEL: @main(
define i32 @main() {
  %first = call i32 @optimistic(i32 5)
  %second = call i32 @counts_past_the_budget()
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second)
  ret i32 0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
!2 = distinct !{!2, !1}
