; The value is smaller than its slot, which is no reason to split it again and again.
; ARGS: -passes=sroa
target datalayout = "e-i64:64-f80:128"
define void @f(x86_fp80 %v) {
  %a = alloca x86_fp80
  store volatile x86_fp80 %v, ptr %a
  ret void
}
; CHECK: %a = alloca x86_fp80
