; The step is outside its range, and never used. Once frozen it is any number, and the count must still be zero.
; ARGS: -passes=indvars
; PRINTS: 0
; CHECK: freeze i32 %s
; CHECK-NOT: ret i32 %j
target datalayout = "e-n8:16:32:64"
@step = global i32 0
define i32 @subject(i32 noundef range(i32 0, 100) %n) {
entry:
  %s = load i32, ptr @step, !range !0
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i.next, %body ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %body ]
  %c = icmp ult i32 %i, %n
  br i1 %c, label %body, label %exit
body:
  %i.next = add i32 %i, %s
  %j.next = add i32 %j, 1
  br label %head
exit:
  ret i32 %j
}
@fmt = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
  %r = call i32 @subject(i32 0)
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
!0 = !{i32 1, i32 9}
