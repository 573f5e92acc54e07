; The counter goes from i8 to i32 to i64, and all three are still used.
; ARGS: -passes=indvars -verify-each -S
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @use(i8, i32, i64)

; CHECK: [[WIDE:%[a-z.]+]] = phi i64
; CHECK-NOT: sext
; CHECK: call void @use({{.*}}, i64 [[WIDE]])
define void @twice(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %int = sext i8 %i to i32
  %long = sext i32 %int to i64
  call void @use(i8 %i, i32 %int, i64 %long)
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
