; A location that may be written back unchanged must keep the bytes that are not poison.
; ARGS: -passes=licm

; CHECK-LABEL: @unknown_bytes(
; CHECK: [[BYTES:%.*]] = load <4 x i8>, ptr %p
; CHECK-NEXT: freeze <4 x i8> [[BYTES]]
; CHECK: {{^}}exit:
; CHECK: store i32
define void @unknown_bytes(ptr noalias writable dereferenceable(4) align 4 %p, i32 %n, i32 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %found = icmp eq i32 %i, %wanted
  br i1 %found, label %write, label %latch
write:
  store i32 %i, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @unknown_pointer(
; CHECK: {{^}}write:
; CHECK-NEXT: store ptr %q, ptr %p
define void @unknown_pointer(ptr noalias writable dereferenceable(8) align 8 %p, ptr %q, i32 %n, i32 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %found = icmp eq i32 %i, %wanted
  br i1 %found, label %write, label %latch
write:
  store ptr %q, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @stored_before(
; CHECK-NOT: freeze
; CHECK: {{^}}exit:
; CHECK: store ptr
define void @stored_before(ptr noalias writable dereferenceable(8) align 8 %p, ptr %q, i32 %n, i32 %wanted) {
entry:
  store ptr null, ptr %p
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %found = icmp eq i32 %i, %wanted
  br i1 %found, label %write, label %latch
write:
  store ptr %q, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
