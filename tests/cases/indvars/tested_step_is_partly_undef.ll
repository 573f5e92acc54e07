; The branch does not notice the undef bit of the step. A count that names the step twice would.
; ARGS: -passes=indvars
; PRINTS: 0
; CHECK: freeze i32 %s
target datalayout = "e-n8:16:32:64"
define i32 @subject(i32 noundef range(i32 0, 100) %n, i32 %u) {
entry:
  %b = and i32 %u, 4
  %s = or i32 %b, 3
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i.next, %head ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %head ]
  %i.next = add i32 %i, %s
  %j.next = add i32 %j, 1
  %c = icmp ult i32 %i.next, %n
  br i1 %c, label %head, label %exit
exit:
  ret i32 %j
}
@fmt = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
  %r = call i32 @subject(i32 0, i32 undef)
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
