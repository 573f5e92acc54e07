; A copy of this latch would lead back into the original body.
; ARGS: -passes=loop-unroll
@k = global i32 0
@s = global i32 0
define i1 @c() {
  %v = load i32, ptr @k
  %w = add i32 %v, 1
  store i32 %w, ptr @k
  %r = trunc i32 %v to i1
  ret i1 %r
}
define i32 @f(i1 %a) {
e:
  br label %h
h:
  %i = phi i32 [0,%e],[%n,%l]
  %n = add i32 %i, 1
  %d = icmp eq i32 %i, 6
  br i1 %d, label %x, label %s
s:
  br i1 %a, label %m, label %l
m:
  %o = load i32, ptr @s
  %t = add i32 %o, %i
  store i32 %t, ptr @s
  br label %l
l:
  %b = call i1 @c()
  br i1 %b, label %h, label %m, !llvm.loop !0
x:
  %r = load i32, ptr @s
  ret i32 %r
}
define i32 @main() {
  %r = call i32 @f(i1 false)
  ret i32 %r
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}
; STDERR: not unrolled: it holds an irreducible cycle
