; Until the last iteration the test is a constant that is neither `true` nor `false`. It does not follow that it stays.
; ARGS: -passes=indvars
; PRINTS: 0
; CHECK: ret i32 %i
target datalayout = "e-n8:16:32:64"
@g = global [2 x i8] zeroinitializer, align 2
define i32 @subject() {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i.next, %head ]
  %i.next = add i32 %i, 1
  %last = icmp eq i32 %i, 5
  %c = select i1 %last, i1 true, i1 ptrtoint (ptr getelementptr (i8, ptr @g, i64 1) to i1)
  br i1 %c, label %exit, label %head
exit:
  ret i32 %i
}
@fmt = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
  %r = call i32 @subject()
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
