; ARGS: -passes=simplifycfg<hoist-common-insts;sink-common-insts>
declare void @left()
declare void @right()
declare void @use(i32)
declare void @barrier() convergent

define i16 @hoisted_facts_hold_for_both(i1 %c, ptr %p) {
entry:
  br i1 %c, label %l, label %r
l:
  %a = load i16, ptr %p, align 4, !range !0, !invariant.group !2, !noundef !2
  %x = add nsw nuw i16 %a, 1
  call void @left()
  ret i16 %x
r:
  %b = load i16, ptr %p, align 2, !range !1
  %y = add nsw i16 %b, 1
  call void @right()
  ret i16 %y
}
; CHECK-LABEL: @hoisted_facts_hold_for_both(
; CHECK: %a = load i16, ptr %p, align 2, !range [[RANGE:!\d+]]{{$}}
; CHECK-NEXT: %x = add nsw i16 %a, 1
; CHECK-NEXT: br i1 %c

define void @sunk_with_one_phi(i1 %c, i32 %x, i32 %y, ptr %p) {
entry:
  br i1 %c, label %l, label %r
l:
  call void @left()
  %a = mul nsw i32 %x, 3
  store i32 %a, ptr %p, align 8
  br label %join
r:
  call void @right()
  %b = mul i32 %y, 3
  store i32 %b, ptr %p, align 4
  br label %join
join:
  ret void
}
; CHECK-LABEL: @sunk_with_one_phi(
; CHECK: call void @left()
; CHECK: call void @right()
; CHECK: [[IN:%\d+]] = phi i32 [ %x, %l ], [ %y, %r ]
; CHECK-NEXT: %a = mul i32 [[IN]], 3
; CHECK-NEXT: store i32 %a, ptr %p, align 4

define void @convergent_calls_stay(i1 %c) {
entry:
  br i1 %c, label %l, label %r
l:
  call void @barrier()
  br label %join
r:
  call void @barrier()
  br label %join
join:
  ret void
}
; CHECK-LABEL: @convergent_calls_stay(
; CHECK-COUNT-2: call void @barrier()

define void @so_do_those_marked_nomerge(i1 %c) {
entry:
  br i1 %c, label %l, label %r
l:
  call void @use(i32 1) nomerge
  br label %join
r:
  call void @use(i32 1) nomerge
  br label %join
join:
  ret void
}
; CHECK-LABEL: @so_do_those_marked_nomerge(
; CHECK-COUNT-2: call void @use(i32 1)

; CHECK: [[RANGE]] = !{i16 3, i16 6, i16 20, i16 25}
!0 = !{i16 3, i16 6}
!1 = !{i16 20, i16 25}
!2 = !{}
