; ARGS: -passes=tailcallelim
declare void @use(ptr)

; CHECK-LABEL: @walk(
; CHECK: %node.again = phi ptr [ %node, %entry ], [ %next, %more ]
; CHECK-NOT: call
define ptr @walk(ptr %node) {
entry:
  %next = load ptr, ptr %node
  %is_last = icmp eq ptr %next, null
  br i1 %is_last, label %done, label %more
more:
  %last = call ptr @walk(ptr %next)
  br label %done
done:
  %result = phi ptr [ %node, %entry ], [ %last, %more ]
  ret ptr %result
}

; CHECK-LABEL: @marked(
; CHECK-NEXT: tail call void @use
define void @marked(ptr %p) {
  call void @use(ptr %p)
  ret void
}

; The first call may have kept the slot's address.
; CHECK-LABEL: @slot_escapes(
; CHECK-NOT: tail
define void @slot_escapes(ptr %p) {
  %slot = alloca i32
  call void @use(ptr %slot)
  call void @use(ptr %p)
  ret void
}
