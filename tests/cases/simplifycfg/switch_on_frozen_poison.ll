; Any value may be picked, but none leads to the default.
; ARGS: -passes=simplifycfg
declare void @g(i32)
define void @f() {
  %f = freeze i2 poison
  switch i2 %f, label %d [i2 0, label %x
   i2 1, label %y
   i2 2, label %x
   i2 3, label %y]
d:
  unreachable
x:
  call void @g(i32 0)
  ret void
y:
  call void @g(i32 1)
  ret void
}
; CHECK: call void @g(
