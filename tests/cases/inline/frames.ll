; A `byval` argument is copied, and a slot that is allocated as the callee runs is released.
; ARGS: -passes=inline
; PRINTS: 5 6 3000000
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@format = private constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @bump(ptr byval(i32) %own) {
  %old = load i32, ptr %own
  %new = add i32 %old, 1
  store i32 %new, ptr %own
  ret i32 %new
}

define i32 @scratch(i32 %count) alwaysinline {
  %slot = alloca i32, i32 %count
  store volatile i32 1, ptr %slot
  %one = load volatile i32, ptr %slot
  ret i32 %one
}

; CHECK-LABEL: @main(
; CHECK: call void @llvm.memcpy
; CHECK: loop:
; CHECK: call ptr @llvm.stacksave()
; CHECK: call void @llvm.stackrestore(
define i32 @main() {
entry:
  %value = alloca i32
  store i32 5, ptr %value
  %bumped = call i32 @bump(ptr byval(i32) %value)
  %kept = load i32, ptr %value
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %one = call i32 @scratch(i32 %kept)
  %next = add i32 %i, %one
  %more = icmp ult i32 %next, 3000000
  br i1 %more, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, i32 %kept, i32 %bumped, i32 %next)
  ret i32 0
}
