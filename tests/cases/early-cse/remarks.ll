; Without `<memssa>`, any write is taken to change what was loaded.
; ARGS: -passes=early-cse -pass-remarks=early-cse -pass-remarks-missed=early-cse
; STDERR: kept a repeated access, since memory may have changed in between
; STDERR: reused an earlier access to the same memory
define i32 @f(ptr noalias %p, ptr noalias %q) {
  %first = load i32, ptr %p
  store i32 %first, ptr %q
  %second = load i32, ptr %p
  %third = load i32, ptr %p
  %product = mul i32 %second, %third
  ret i32 %product
}
