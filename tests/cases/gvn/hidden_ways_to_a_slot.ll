; ARGS: -passes=gvn
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; The integer may be the slot's address, though the slot is exposed only after the cast.
; CHECK-LABEL: @cast_before_exposure(
; CHECK: ret i32 %seen
define i32 @cast_before_exposure(i64 %address, ptr %out) {
  %slot = alloca i32
  %guess = inttoptr i64 %address to ptr
  %own = ptrtoint ptr %slot to i64
  store i64 %own, ptr %out
  store i32 1, ptr %slot
  store i32 2, ptr %guess
  %seen = load i32, ptr %slot
  ret i32 %seen
}
