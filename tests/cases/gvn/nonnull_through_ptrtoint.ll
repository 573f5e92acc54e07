; The slot holds null, so the !nonnull load is poison, but only the unchosen select arm uses it.
; Right: when the integer load is fed from the pointer load, !nonnull is dropped and 40 is printed.
; Wrong: !nonnull stays, the integer becomes poison and main prints poison.
; ARGS: -S -verify-each -passes=gvn
; PRINTS: 40
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

@slot = global ptr null, align 8

define i32 @subject(ptr %cell, i1 %trusted) {
  %handle = load ptr, ptr %cell, align 8, !nonnull !0
  %addr = ptrtoint ptr %handle to i64
  %page = lshr i64 %addr, 12
  %raw = load i64, ptr %cell, align 8
  %biased = add i64 %raw, 40
  %pick = select i1 %trusted, i64 %page, i64 %biased
  %out = trunc i64 %pick to i32
  ret i32 %out
}

define i32 @main() {
  %r = call i32 @subject(ptr @slot, i1 false)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}

!0 = !{}
; CHECK: %handle = load ptr, ptr %cell, align 8{{$}}
; CHECK-NOT: load
