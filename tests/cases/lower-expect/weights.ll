; ARGS: -passes=lower-expect
; CHECK: icmp ne i64 %x, 0
; CHECK-NEXT: label %rare, label %usual, !prof !0
; CHECK: !0 = !{!"branch_weights", i32 1, i32 2000}
declare i64 @llvm.expect.i64(i64, i64)

define i32 @unlikely(i64 %x) {
  %expected = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %holds = icmp ne i64 %expected, 0
  br i1 %holds, label %rare, label %usual
rare:
  ret i32 1
usual:
  ret i32 0
}
