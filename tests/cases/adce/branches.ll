; ARGS: -passes=adce
declare void @effect()

; CHECK-LABEL: @dead_diamond(
; CHECK-NOT: {{icmp|phi|br i1}}
; CHECK: ret void
define void @dead_diamond(i32 %a) {
  %c = icmp eq i32 %a, 0
  br i1 %c, label %left, label %right
left:
  br label %join
right:
  %quotient = udiv i32 1, %a
  br label %join
join:
  %unused = phi i32 [ 0, %left ], [ %quotient, %right ]
  ret void
}

; CHECK-LABEL: @phi_depends_on_it(
; CHECK: br i1 %c
define i32 @phi_depends_on_it(i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %result = phi i32 [ 0, %entry ], [ 1, %side ]
  ret i32 %result
}

; CHECK-LABEL: @effect_depends_on_the_outer_one(
; CHECK: br i1 %outer
; CHECK-NOT: br i1
; CHECK: call void @effect()
define void @effect_depends_on_the_outer_one(i1 %outer, i1 %inner) {
  br i1 %outer, label %test, label %done
test:
  br i1 %inner, label %empty, label %act
empty:
  br label %act
act:
  call void @effect()
  br label %done
done:
  ret void
}
