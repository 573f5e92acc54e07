; Two copies of a freeze could pick two values.
; ARGS: -passes=licm
declare i32 @g()
declare i1 @h()
define i32 @f() {
e:
  br label %l
l:
  %v = call i32 @g()
  %f = freeze i32 %v
  %d = call i1 @h()
  br i1 %d, label %l, label %x
x:
  %a = phi i32 [%f, %l]
  %b = phi i32 [%f, %l]
  %r = sub i32 %a, %b
  ret i32 %r
}
; CHECK: = freeze
; CHECK-NOT: = freeze
