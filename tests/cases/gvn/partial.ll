; What is at hand on all ways into a block but one is computed on that one too.
; ARGS: -S -verify-each -loopify-each -passes=gvn
declare void @anything()
declare void @may_stop() memory(none) nounwind
@cell = global i32 0

; The copy runs only where the load did, and keeps its facts.
define i32 @load(ptr %p, i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  store i32 7, ptr %p
  br label %join
join:
  %v = load i32, ptr %p, !noundef !{}
  ret i32 %v
}
; CHECK-LABEL: @load(
; CHECK: %v.pre = load {{.*}} !noundef
; CHECK: {{^}}join:
; CHECK: phi i32
; CHECK-NOT: load

; The load may never run.
define i32 @load_after_call(ptr %p, i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  store i32 7, ptr %p
  br label %join
join:
  call void @may_stop()
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @load_after_call(
; CHECK: {{^}}join:
; CHECK: %v = load

; It is safe all the same, but its facts are not.
define i32 @speculated_load(ptr dereferenceable(4) align 4 %p, i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  store i32 7, ptr %p
  br label %join
join:
  call void @may_stop()
  %v = load i32, ptr %p, !noundef !{}
  ret i32 %v
}
; CHECK-LABEL: @speculated_load(
; CHECK: %v.pre = load i32, ptr %p{{(, align 4)?$}}

; The sum on the side loses the flag that the other lacks.
define i32 @sum(i32 %a, ptr %p, i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  %x = add nsw i32 %a, 1
  store i32 %x, ptr %p
  br label %join
join:
  %y = add i32 %a, 1
  ret i32 %y
}
; CHECK-LABEL: @sum(
; CHECK: %x = add i32
; CHECK: {{^}}join:
; CHECK: phi i32
; CHECK-NOT: add

; The division may never run.
define i32 @division(i32 %a, i32 %b, ptr %p, i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  %x = udiv i32 %a, %b
  store i32 %x, ptr %p
  br label %join
join:
  call void @may_stop()
  %y = udiv i32 %a, %b
  ret i32 %y
}
; CHECK-LABEL: @division(
; CHECK: {{^}}join:
; CHECK: udiv

; Each iteration reads what the one before wrote.
define void @recurrence(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  %w = add i32 %v, 3
  %to = getelementptr i32, ptr %p, i64 %next
  store i32 %w, ptr %to
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @recurrence(
; CHECK: load i32
; CHECK: {{^}}loop:
; CHECK-NOT: load

; The store is to this iteration's cell, and not to the next one.
define void @no_recurrence(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  %w = add i32 %v, 3
  store i32 %w, ptr %at
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @no_recurrence(
; CHECK: {{^}}loop:
; CHECK: load i32

; Only the side path needs to read it again.
define void @side_path(i1 %c) {
entry:
  br label %loop
loop:
  %v = load i32, ptr @cell
  br i1 %c, label %side, label %latch
side:
  call void @anything()
  br label %latch
latch:
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @side_path(
; CHECK: load i32
; CHECK: {{^}}loop:
; CHECK-NOT: load
; CHECK: call void @anything
; CHECK: load i32

; The call may free it.
define void @freed_on_side_path(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  br i1 %c, label %side, label %latch
side:
  call void @anything()
  br label %latch
latch:
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; CHECK-LABEL: @freed_on_side_path(
; CHECK: {{^}}loop:
; CHECK: %v = load
