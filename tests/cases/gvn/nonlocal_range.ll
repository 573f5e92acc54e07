; Two loads of one cell, in different blocks, promise different ranges; the cell holds 70.
; Right: the surviving load gets the union of the two ranges, or none.
; Wrong: it keeps [1,8) alone, so the value returned is poison.
; ARGS: -S -verify-each -passes=gvn
; PRINTS: 70
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

@level = global i32 70, align 4
@hits = global i32 0, align 4

define i32 @subject(i1 %small) {
entry:
  %early = load i32, ptr @level, align 4, !range !0
  br i1 %small, label %note, label %tail
note:
  store i32 %early, ptr @hits, align 4
  br label %tail
tail:
  %late = load i32, ptr @level, align 4, !range !1
  ret i32 %late
}

define i32 @main() {
  %r = call i32 @subject(i1 false)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}

!0 = !{i32 1, i32 8}
!1 = !{i32 64, i32 96}
; CHECK: ret i32 %early
; CHECK: !{i32 1, i32 8, i32 64, i32 96}
