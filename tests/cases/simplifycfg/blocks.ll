; ARGS: -passes=simplifycfg
declare void @use(i32)
declare i32 @make()

define void @straight_line_with_a_dead_arm(i32 %x) {
entry:
  br i1 true, label %live, label %dead
dead:
  br label %spin
spin:
  call void @use(i32 0)
  br i1 undef, label %spin, label %join
live:
  br label %join
join:
  %v = phi i32 [ %x, %live ], [ 0, %spin ]
  call void @use(i32 %v)
  ret void
}
; CHECK-LABEL: @straight_line_with_a_dead_arm(
; CHECK-NEXT: entry:
; CHECK-NEXT: call void @use(i32 %x)
; CHECK-NEXT: ret void

define i32 @equal_phis_and_an_empty_join(i1 %c, i1 %d) {
entry:
  br i1 %c, label %inner, label %other
inner:
  %a = call i32 @make()
  br i1 %d, label %more, label %empty
more:
  %b = call i32 @make()
  br label %empty
empty:
  %p = phi i32 [ %a, %inner ], [ %b, %more ]
  br label %join
other:
  %o = call i32 @make()
  br label %join
join:
  %q = phi i32 [ %p, %empty ], [ %o, %other ]
  %r = phi i32 [ %p, %empty ], [ %o, %other ]
  %sum = add i32 %q, %r
  ret i32 %sum
}
; CHECK-LABEL: @equal_phis_and_an_empty_join(
; CHECK-NOT: empty:
; CHECK: %q = phi i32 {{.*}}%more
; CHECK-NEXT: add i32 %q, %q

define i32 @returns_meet_in_a_select(i1 %c) {
entry:
  br i1 %c, label %one, label %two
one:
  ret i32 1
two:
  ret i32 2
}
; CHECK-LABEL: @returns_meet_in_a_select(
; CHECK: [[R:%[\w.]+]] = select i1 %c, i32 1, i32 2
; CHECK-NEXT: ret i32 [[R]]

define i32 @a_musttail_call_keeps_its_return(i1 %c) {
entry:
  br i1 %c, label %again, label %done
again:
  %r = musttail call i32 @a_musttail_call_keeps_its_return(i1 false)
  ret i32 %r
done:
  ret i32 0
}
; CHECK-LABEL: define i32 @a_musttail_call_keeps_its_return(
; CHECK: musttail call
; CHECK-NEXT: ret i32 %r

define void @implied_by_the_branch_before(i32 %x) {
entry:
  %small = icmp ult i32 %x, 5
  br i1 %small, label %next, label %done
next:
  call void @use(i32 1)
  %large = icmp ugt i32 %x, 9
  br i1 %large, label %never, label %done
never:
  call void @use(i32 2)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @implied_by_the_branch_before(
; CHECK: call void @use(i32 1)
; CHECK-NOT: call
; CHECK: ret void

define void @indirect_branch_on_a_select(i1 %c) {
entry:
  %to = select i1 %c, ptr blockaddress(@indirect_branch_on_a_select, %a), ptr blockaddress(@indirect_branch_on_a_select, %b)
  indirectbr ptr %to, [label %a, label %b, label %a, label %unnamed]
a:
  br label %b
unnamed:
  call void @use(i32 1)
  br label %b
b:
  ret void
}
; CHECK-LABEL: define void @indirect_branch_on_a_select(
; CHECK: br i1 %c, label %a, label %b
; CHECK: a:
; CHECK-NOT: call
; CHECK: b:
