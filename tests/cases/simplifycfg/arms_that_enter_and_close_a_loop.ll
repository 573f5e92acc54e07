; Two empty arms lead to one block. One closes its loop. The other is also entered from outside, so it closes none, and
; must not take the place of the one that has the hint.
; ARGS: -passes=simplifycfg
declare i1 @choose()
declare i32 @next(i32)

; CHECK-LABEL: @equal_arms(
; CHECK: !llvm.loop
define void @equal_arms() {
entry:
  %direct = call i1 @choose()
  br i1 %direct, label %side, label %head
side:
  br label %head
head:
  %step = phi i32 [ 0, %entry ], [ 1, %side ], [ 1, %latch ]
  %kind = call i32 @next(i32 %step)
  switch i32 %kind, label %side [
    i32 0, label %done
    i32 1, label %latch
  ]
latch:
  br label %head, !llvm.loop !0
done:
  ret void
}

; CHECK-LABEL: @one_outcome(
; CHECK: !llvm.loop
define void @one_outcome() {
entry:
  %direct = call i1 @choose()
  br i1 %direct, label %side, label %head
side:
  br label %head
head:
  %kind = call i32 @next(i32 0)
  switch i32 %kind, label %side [
    i32 1, label %head
    i32 6, label %head
    i32 40, label %head
  ], !llvm.loop !1
}
!0 = distinct !{!0, !2}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.count", i32 2}
