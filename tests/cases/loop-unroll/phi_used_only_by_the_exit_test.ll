; Dropping the test from the copies must not delete a phi that the main loop still has to feed.
; ARGS: -passes=loop-unroll
declare void @use(i32)
define void @f(i32 %n) {
e:
  br label %h
h:
  %i = phi i32 [1,%e],[%j,%h]
  %p = phi i32 [0,%e],[%i,%h]
  %j = add i32 %i, 1
  call void @use(i32 %i)
  %d = icmp eq i32 %p, %n
  br i1 %d, label %x, label %h, !llvm.loop !0
x:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
; CHECK-COUNT-5: call void @use
