; ARGS: -passes=instnamer,sroa,dce -print-changed -filter-print-funcs=shown -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 -mattr=+sve,-lse -verify-scev -disable-verify -aa-pipeline=basic-aa
; CHECK: target triple = "aarch64-linux-gnu"
; CHECK: define i32 @shown(i32 %arg) "target-cpu"="neoverse-n1" "target-features"="+sve,-lse" {
; CHECK: @hidden() "target-cpu"="generic" "target-features"="+neon,+sve,-lse" {
; STDERR: IR Dump At Start of shown
; STDERR: IR Dump After instnamer on shown
; STDERR-NOT: sroa
; STDERR: IR Dump After dce on shown
; STDERR-NOT: hidden
target triple = "x86_64-unknown-linux-gnu"

define i32 @shown(i32 %0) {
  %2 = add i32 %0, 1
  ret i32 %0
}

define void @hidden() "target-cpu"="generic" "target-features"="+neon" {
  ret void
}
