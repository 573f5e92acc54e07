; Load PRE hoists one load above a fork; only the successor that is not taken promises a range.
; Right: the hoisted load has no !range.
; Wrong: it carries [0,4), so the 33 read on the other path is poison.
; ARGS: -S -verify-each -passes=gvn
; PRINTS: 133
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

@cell = global i32 0, align 4

define i32 @subject(ptr %p, ptr %q, i1 %reset, i1 %join) {
entry:
  store i32 33, ptr %q, align 4
  br i1 %reset, label %clear, label %fork
clear:
  store i32 2, ptr %p, align 4
  br label %merge
fork:
  br i1 %join, label %merge, label %side
merge:
  %shared = load i32, ptr %p, align 4, !range !0
  ret i32 %shared
side:
  %own = load i32, ptr %p, align 4
  %out = add i32 %own, 100
  ret i32 %out
}

define i32 @main() {
  %r = call i32 @subject(ptr @cell, ptr @cell, i1 false, i1 false)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}

!0 = !{i32 0, i32 4}
; CHECK: fork:
; CHECK-NEXT: br i1 %join
