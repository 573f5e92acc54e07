; ARGS: -O2
declare void @see(...)

; Tags are what TypeSanitizer checks, so they set no accesses apart.
; CHECK-LABEL: @tags_prove_nothing(
; CHECK: %v = load i32, ptr %p, align 4, !tbaa
define i32 @tags_prove_nothing(ptr %p, ptr %q) sanitize_type {
  store i32 1, ptr %p, align 4, !tbaa !0
  store float 2.0, ptr %q, align 4, !tbaa !1
  %v = load i32, ptr %p, align 4, !tbaa !0
  ret i32 %v
}

; CHECK-LABEL: @punned(
; CHECK: %v = load float, ptr %p, align 4, !tbaa
define float @punned(ptr %p, i32 %x) sanitize_type {
  store i32 %x, ptr %p, align 4, !tbaa !0
  %v = load float, ptr %p, align 4, !tbaa !1
  ret float %v
}

; The slot that is not chosen may be out of scope.
; CHECK-LABEL: @one_of_two_slots(
; CHECK-NOT: select i1 %c, i32
define i32 @one_of_two_slots(i1 %c, ptr align 4 dereferenceable(4) %p) sanitize_address {
  %slot = alloca i32, align 4
  store i32 1, ptr %slot, align 4
  %chosen = select i1 %c, ptr %slot, ptr %p
  %v = load i32, ptr %chosen, align 4
  ret i32 %v
}

; CHECK-LABEL: @promotion_reads_nothing_new(
; CHECK-NOT: load
; CHECK: count:
; CHECK-NEXT: load
define void @promotion_reads_nothing_new(ptr noalias align 4 dereferenceable(4) %p, i1 %c, i1 %more) sanitize_thread {
entry:
  br label %loop
loop:
  br i1 %c, label %count, label %latch
count:
  %old = load i32, ptr %p, align 4
  %new = add i32 %old, 1
  store i32 %new, ptr %p, align 4
  br label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A few initialized bits can decide the comparisons, but not a switch.
; CHECK-LABEL: @comparisons_stay(
; CHECK-NOT: switch
define void @comparisons_stay(i32 %x) sanitize_memory {
  %one = icmp eq i32 %x, 1
  %nine = icmp eq i32 %x, 9
  %either = or i1 %one, %nine
  br i1 %either, label %a, label %next
next:
  %five = icmp eq i32 %x, 5
  br i1 %five, label %b, label %done
a:
  call void (...) @see(i8 0)
  ret void
b:
  call void (...) @see(i16 1)
  ret void
done:
  ret void
}

!0 = !{!2, !2, i64 0}
!1 = !{!3, !3, i64 0}
!2 = !{!"int", !4, i64 0}
!3 = !{!"float", !4, i64 0}
!4 = !{!"root"}
