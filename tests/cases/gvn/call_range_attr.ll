; Two equal umin calls; only the first has a range attribute, which this input breaks.
; Right: the surviving call loses the attribute. Wrong: it keeps it and main prints poison.
; The range attribute needs LLVM 19 or later to parse.
; ARGS: -S -verify-each -passes=gvn
; PRINTS: 55
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

declare i32 @llvm.umin.i32(i32, i32)

define i32 @subject(i32 %len, i32 %cap, i1 %short) {
  %bounded = call range(i32 0, 16) i32 @llvm.umin.i32(i32 %len, i32 %cap)
  %scaled = mul i32 %bounded, 3
  %free = call i32 @llvm.umin.i32(i32 %len, i32 %cap)
  %out = select i1 %short, i32 %scaled, i32 %free
  ret i32 %out
}

define i32 @main() {
  %r = call i32 @subject(i32 90, i32 55, i1 false)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
; CHECK: %bounded = call i32 @llvm.umin
; CHECK-NOT: call i32 @llvm.umin
