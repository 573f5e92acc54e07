; ARGS: -passes=jump-threading -pass-remarks-missed=jump-threading
declare void @use(i32)
declare void @barrier() convergent
declare void @unique() noduplicate
declare i32 @setjmp(ptr) returns_twice

define i32 @too_big(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ true, %entry ], [ %d, %arm ]
  call void @use(i32 1)
  call void @use(i32 2)
  br i1 %p, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
; CHECK-LABEL: define i32 @too_big(
; CHECK: %p = phi i1
; STDERR: 'too_big': an edge decides this branch, but its block is too big to copy, or holds

define i32 @convergent(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ true, %entry ], [ %d, %arm ]
  call void @barrier()
  br i1 %p, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
; CHECK-LABEL: define i32 @convergent(
; CHECK: %p = phi i1
; STDERR: 'convergent': an edge decides this branch, but its block is too big to copy, or holds

define i32 @noduplicate(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ true, %entry ], [ %d, %arm ]
  call void @unique()
  br i1 %p, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
; CHECK-LABEL: define i32 @noduplicate(
; CHECK: %p = phi i1
; STDERR: 'noduplicate': an edge decides this branch, but its block is too big to copy, or holds

define i32 @returns_twice(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ true, %entry ], [ %d, %arm ]
  call i32 @setjmp(ptr null)
  br i1 %p, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
; CHECK-LABEL: define i32 @returns_twice(
; CHECK: %p = phi i1
; STDERR: 'returns_twice': an edge decides this branch, but its block is too big to copy, or holds

define i32 @stack_slot(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ true, %entry ], [ %d, %arm ]
  %slot = alloca i32
  br i1 %p, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
; CHECK-LABEL: define i32 @stack_slot(
; CHECK: %p = phi i1
; STDERR: 'stack_slot': an edge decides this branch, but its block is too big to copy, or holds

; The other user must see the value that the branch took.
define i1 @shared_freeze(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ undef, %entry ], [ %d, %arm ]
  %frozen = freeze i1 %p
  br i1 %frozen, label %yes, label %no
yes:
  ret i1 %frozen
no:
  ret i1 true
}
; CHECK-LABEL: @shared_freeze(
; CHECK: %p = phi i1
