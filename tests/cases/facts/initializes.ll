; The first write through an `initializes` argument must be neither volatile nor atomic.
; ARGS: -passes=early-cse,instcombine,dse

; CHECK: @atomic
; CHECK: store i32 1
; CHECK: store atomic i32 2
define void @atomic(ptr initializes((0, 4)) %p) {
  store i32 1, ptr %p
  store atomic i32 2, ptr %p unordered, align 4
  ret void
}

; CHECK: @volatile
; CHECK: store i32 poison
; CHECK: store volatile i32 2
define void @volatile(ptr initializes((0, 4)) %p) {
  store i32 poison, ptr %p
  store volatile i32 2, ptr %p
  ret void
}

; CHECK: @no_promise
; CHECK-NOT: store i32
; CHECK: store atomic i32 2
define void @no_promise(ptr %p) {
  store i32 1, ptr %p
  store atomic i32 2, ptr %p unordered, align 4
  ret void
}
