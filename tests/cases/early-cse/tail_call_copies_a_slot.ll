; A tail call touches no stack slot of its caller, except to copy a byval argument. Here that may be the slot.
; ARGS: -passes=early-cse<memssa>
; CHECK: %first = tail call
; CHECK: %second = tail call
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare i32 @read(ptr byval(i32)) memory(read) nounwind willreturn
declare void @keep(ptr)
define i32 @subject(ptr %holder) {
  %slot = alloca i32
  call void @keep(ptr %slot)
  %pointer = load ptr, ptr %holder
  %first = tail call i32 @read(ptr byval(i32) %pointer)
  store i32 2, ptr %slot
  %second = tail call i32 @read(ptr byval(i32) %pointer)
  %sum = add i32 %first, %second
  ret i32 %sum
}
