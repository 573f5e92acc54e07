; ARGS: -passes=adce
; PRINTS: 2
@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

; CHECK-LABEL: @dead_cycle(
; CHECK-NOT: %sum
; CHECK: br i1 %again, label %loop, label %done, !llvm.loop
define void @dead_cycle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %sum.next = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; CHECK-LABEL: @may_run_for_ever(
; CHECK: br i1 %c, label %spin, label %done
define void @may_run_for_ever(i1 %c) {
  br i1 %c, label %spin, label %done
spin:
  br label %spin
done:
  ret void
}

; CHECK-LABEL: @irreducible(
; CHECK-COUNT-2: br i1
define void @irreducible(i1 %c, i1 %d) {
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br i1 %d, label %a, label %done
done:
  ret void
}

; The second branch matters only to the first, in the next iteration.
; CHECK-LABEL: @main(
; CHECK: br i1 %flag
; CHECK: br i1 %is_second
define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %flag = phi i1 [ false, %entry ], [ %new_flag, %latch ]
  br i1 %flag, label %print, label %decide
print:
  call i32 (ptr, ...) @printf(ptr @format, i32 %i)
  br label %decide
decide:
  %is_second = icmp eq i32 %i, 1
  br i1 %is_second, label %set, label %latch
set:
  br label %latch
latch:
  %new_flag = phi i1 [ true, %set ], [ false, %decide ]
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, 5
  br i1 %again, label %loop, label %done
done:
  ret i32 0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
