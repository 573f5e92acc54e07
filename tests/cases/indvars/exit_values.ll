; ARGS: -passes=loop(indvars,loop-deletion) -verify-each -loopify-each -S
; PRINTS: 704982704 0 21 7 22
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@format = private constant [16 x i8] c"%d %d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

; The sum wraps on the way.
; CHECK-LABEL: @triangle(
; CHECK-NOT: label %loop
define i32 @triangle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %total = add i32 %sum, %i
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

; With one iteration the step is never added.
; CHECK-LABEL: @step_may_be_poison(
; CHECK-NOT: label %loop
; CHECK: freeze i32 %step
define i32 @step_may_be_poison(i32 %n, i32 %step) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %total = add i32 %sum, %step
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum
}

; CHECK-LABEL: @strided(
; CHECK-NOT: label %loop
define i32 @strided(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 7
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; The loop and its counter stay anyway.
; CHECK-LABEL: @not_worth_it(
; CHECK-NOT: udiv
; CHECK: phi i32 [ %next, %loop ]
define i32 @not_worth_it(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 11
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; CHECK-LABEL: @main(
define i32 @main() {
  %slot = alloca i32
  %a = call i32 @triangle(i32 100000)
  %b = call i32 @step_may_be_poison(i32 1, i32 poison)
  %c = call i32 @strided(i32 15)
  %d = call i32 @strided(i32 -5)
  %e = call i32 @not_worth_it(i32 12, ptr %slot)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e)
  ret i32 0
}
