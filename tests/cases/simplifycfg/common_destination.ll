; ARGS: -passes=simplifycfg
declare void @hit()

; The second condition may be poison where the first one fails, so they are joined by a select and not by `and`.
define void @both(i1 %c, i32 %x) {
entry:
  br i1 %c, label %second, label %done, !prof !0
second:
  %y = add nsw i32 %x, 1
  %d = icmp sgt i32 %y, 9
  br i1 %d, label %body, label %done, !prof !1
body:
  call void @hit()
  br label %done
done:
  ret void
}
; CHECK-LABEL: @both(
; CHECK: [[BOTH:%\d+]] = select i1 %c, i1 %d, i1 false
; CHECK-NEXT: br i1 [[BOTH]], label %body, label %done, !prof [[WEIGHTS:!\d+]]

define void @opposite_senses(i32 %w, i32 %x) {
entry:
  %c = icmp slt i32 %w, 0
  br i1 %c, label %second, label %done
second:
  %d = icmp sgt i32 %x, 9
  br i1 %d, label %done, label %body
body:
  call void @hit()
  br label %done
done:
  ret void
}
; CHECK-LABEL: @opposite_senses(
; CHECK: %c.not = icmp sge i32 %w, 0
; CHECK-NEXT: select i1 %c.not, i1 true, i1 %d

define void @the_first_guards_a_load(i1 %c, ptr %p) {
entry:
  br i1 %c, label %second, label %done
second:
  %d = load i1, ptr %p
  br i1 %d, label %body, label %done
body:
  call void @hit()
  br label %done
done:
  ret void
}
; CHECK-LABEL: @the_first_guards_a_load(
; CHECK: br i1 %c

define void @too_much_work(i1 %c, i32 %x) {
entry:
  br i1 %c, label %second, label %done
second:
  %y = mul i32 %x, %x
  %z = mul i32 %y, %x
  %d = icmp sgt i32 %z, 9
  br i1 %d, label %body, label %done
body:
  call void @hit()
  br label %done
done:
  ret void
}
; CHECK-LABEL: @too_much_work(
; CHECK: br i1 %c

; The body runs in 3/4 of 2/7 of all cases.
; CHECK: [[WEIGHTS]] = !{!"branch_weights", i32 6, i32 22}
!0 = !{!"branch_weights", i32 3, i32 1}
!1 = !{!"branch_weights", i32 2, i32 5}
