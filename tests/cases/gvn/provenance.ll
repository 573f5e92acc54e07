; A pointer is not rebuilt from a load of its bytes as a number.
; ARGS: -passes=gvn
target datalayout = "e-p:64:64"

; CHECK-LABEL: @number_first(
; CHECK: %pointer = load ptr, ptr %p
define ptr @number_first(ptr %p) {
  %number = load i64, ptr %p
  %pointer = load ptr, ptr %p
  %sum = getelementptr i8, ptr %pointer, i64 %number
  ret ptr %sum
}
