; ARGS: -passes=jump-threading
declare void @use(i32)
declare i32 @make()

define i32 @comparison_of_a_phi(i1 %c) {
entry:
  br i1 %c, label %known, label %unknown
known:
  call void @use(i32 0)
  br label %join
unknown:
  %v = call i32 @make()
  br label %join
join:
  %p = phi i32 [ 3, %known ], [ %v, %unknown ]
  %twice = shl i32 %p, 1
  %small = icmp slt i32 %twice, 10
  br i1 %small, label %yes, label %no
yes:
  ret i32 %twice
no:
  ret i32 -1
}
; CHECK-LABEL: @comparison_of_a_phi(
; CHECK: call void @use(i32 0)
; CHECK-NEXT: br label %yes
; CHECK: yes:
; CHECK-NEXT: phi i32 {{.*}}[ 6, %known ]

define void @range_from_a_dominating_branch(i32 %x, i1 %c) {
entry:
  %small = icmp ult i32 %x, 5
  br i1 %small, label %top, label %done
top:
  br i1 %c, label %arm, label %join
arm:
  call void @use(i32 0)
  br label %join
join:
  %large = icmp sgt i32 %x, 7
  br i1 %large, label %never, label %done
never:
  call void @use(i32 1)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @range_from_a_dominating_branch(
; CHECK-NOT: @use(i32 1)
; CHECK: ret void

define void @one_half_of_a_condition(i1 %c, i1 %d) {
entry:
  br i1 %c, label %arm, label %join
arm:
  call void @use(i32 0)
  br label %join
join:
  %both = select i1 %c, i1 %d, i1 false
  br i1 %both, label %body, label %done
body:
  call void @use(i32 1)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @one_half_of_a_condition(
; CHECK: br i1 %c, label %arm, label %done

define void @switch_after_a_switch(i32 %x) {
entry:
  switch i32 %x, label %arm [ i32 1, label %join ]
arm:
  call void @use(i32 0)
  br label %join
join:
  switch i32 %x, label %done [ i32 1, label %one
                               i32 2, label %two ]
one:
  call void @use(i32 1)
  br label %done
two:
  call void @use(i32 2)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @switch_after_a_switch(
; CHECK: switch i32 %x, label %arm [
; CHECK-NEXT: i32 1, label %one

define void @flag_in_memory(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %sets, label %overwrites
sets:
  store i32 0, ptr %p
  br label %join
overwrites:
  store i32 0, ptr %p
  store i32 1, ptr %q
  br label %join
join:
  %v = load i32, ptr %p
  %clear = icmp eq i32 %v, 0
  br i1 %clear, label %done, label %body
body:
  call void @use(i32 1)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @flag_in_memory(
; CHECK: store i32 0, ptr %p
; CHECK-NEXT: br label %done
; CHECK: store i32 1, ptr %q
; CHECK-NEXT: load i32, ptr %p

; Of the 90 times that the second branch was true, 60 now go round it.
define void @counts_that_add_up(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %arm, !prof !0
arm:
  call void @use(i32 0)
  br label %join
join:
  %p = phi i1 [ true, %entry ], [ %d, %arm ]
  br i1 %p, label %body, label %done, !prof !1
body:
  call void @use(i32 1)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @counts_that_add_up(
; CHECK: br i1 %c, label %body, label %arm, !prof !0
; CHECK: br i1 %d, label %body, label %done, !prof [[REST:!\d+]]
; CHECK: [[REST]] = !{!"branch_weights", i32 30, i32 10}
!0 = !{!"branch_weights", i32 60, i32 40}
!1 = !{!"branch_weights", i32 90, i32 10}
