; The integer load is served by a cast of the pointer load, which may then no longer claim to be non-null.
; ARGS: -S -verify-each -passes=gvn
declare void @see(ptr, i64)
define void @f(ptr %slot) {
  %pointer = load ptr, ptr %slot, align 8, !nonnull !{}
  %bits = load i64, ptr %slot, align 8
  call void @see(ptr %pointer, i64 %bits)
  ret void
}
; CHECK: %pointer = load ptr, ptr %slot, align 8{{$}}
; CHECK-NOT: load
