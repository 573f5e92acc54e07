; ARGS: -passes=simplifycfg -pass-remarks-missed=simplifycfg
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @effect()

define i32 @diamond_keeps_poison_flags_and_weights(i1 %c, i32 %x) {
entry:
  br i1 %c, label %up, label %down, !prof !0
up:
  %a = add nsw i32 %x, 1
  br label %join
down:
  %b = sub nuw i32 %x, 1
  br label %join
join:
  %r = phi i32 [ %a, %up ], [ %b, %down ]
  ret i32 %r
}
; CHECK-LABEL: @diamond_keeps_poison_flags_and_weights(
; CHECK: %a = add nsw
; CHECK-NEXT: %b = sub nuw
; CHECK-NEXT: select i1 %c, i32 %a, i32 %b, !prof

define ptr @a_load_loses_what_gives_undefined_behaviour(i1 %c, ptr dereferenceable(8) align 8 %p) {
entry:
  br i1 %c, label %join, label %arm
arm:
  %v = load ptr, ptr %p, align 8, !nonnull !1, !noundef !1, !dereferenceable !2
  br label %join
join:
  %r = phi ptr [ %v, %arm ], [ %p, %entry ]
  ret ptr %r
}
; CHECK-LABEL: @a_load_loses_what_gives_undefined_behaviour(
; CHECK: %v = load ptr, ptr %p, align 8, !nonnull !{{\d+$}}
; CHECK-NEXT: select i1 %c, ptr %p, ptr %v

define i32 @a_load_cannot_lean_on_a_fact_that_is_dropped(i1 %c, ptr dereferenceable(8) align 8 %p) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %q = load ptr, ptr %p, align 8, !dereferenceable !2, !align !2
  %v = load i32, ptr %q, align 4
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}
; CHECK-LABEL: @a_load_cannot_lean_on_a_fact_that_is_dropped(
; CHECK: br i1 %c
; STDERR: 'a_load_cannot_lean_on_a_fact_that_is_dropped': the branch stays: an arm has an effect, or may be undefined

define i32 @division_may_trap(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %v = sdiv i32 %x, -1
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}
; CHECK-LABEL: @division_may_trap(
; CHECK: br i1 %c

define i32 @too_costly(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %u = udiv i32 %x, 7
  %v = urem i32 %u, 9
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}
; CHECK-LABEL: @too_costly(
; CHECK: br i1 %c
; STDERR: 'too_costly': the branch stays: its arms cost too much

define i32 @rarely_taken(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join, !prof !3
arm:
  %v = mul i32 %x, 7
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}
; CHECK-LABEL: @rarely_taken(
; CHECK: br i1 %c
; STDERR: 'rarely_taken': the branch stays: its weights say

define void @a_store_repeats_the_one_before(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p, align 4
  br i1 %c, label %join, label %arm
arm:
  store i32 2, ptr %p, align 8
  br label %join
join:
  ret void
}
; CHECK-LABEL: @a_store_repeats_the_one_before(
; CHECK: [[V:%\d+]] = select i1 %c, i32 1, i32 2
; CHECK-NEXT: store i32 [[V]], ptr %p, align 4

define void @but_not_after_another_effect(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p, align 4
  call void @effect()
  br i1 %c, label %join, label %arm
arm:
  store i32 2, ptr %p, align 4
  br label %join
join:
  ret void
}
; CHECK-LABEL: @but_not_after_another_effect(
; CHECK: br i1 %c

!0 = !{!"branch_weights", i32 3, i32 5}
!1 = !{}
!2 = !{i64 4}
!3 = !{!"branch_weights", i32 1, i32 2000}
