; ARGS: -passes=simplifycfg
declare void @may_exit()
declare void @abort() noreturn

define void @after_noreturn(ptr %p) {
  call void @abort()
  store i32 1, ptr %p
  ret void
}
; CHECK-LABEL: @after_noreturn(
; CHECK-NEXT: call void @abort()
; CHECK-NEXT: unreachable

define void @spreads_back_to_what_may_exit(ptr %p) {
  call void @may_exit()
  store i32 1, ptr %p
  store i32 1, ptr null
  ret void
}
; CHECK-LABEL: @spreads_back_to_what_may_exit(
; CHECK-NEXT: call void @may_exit()
; CHECK-NEXT: unreachable

define void @null_may_be_an_address() {
  store volatile i32 1, ptr null
  store i32 1, ptr addrspace(1) null
  ret void
}
; CHECK-LABEL: @null_may_be_an_address(
; CHECK: ret void

define void @so_says_the_function() null_pointer_is_valid {
  store i32 1, ptr null
  ret void
}
; CHECK-LABEL: @so_says_the_function(
; CHECK: ret void

define void @a_branch_becomes_an_assumption(i32 %x) {
entry:
  %c = icmp slt i32 %x, 0
  br i1 %c, label %never, label %done
never:
  unreachable
done:
  ret void
}
; CHECK-LABEL: @a_branch_becomes_an_assumption(
; CHECK: %c.not = icmp sge i32 %x, 0
; CHECK-NEXT: call void @llvm.assume(i1 %c.not)

define i32 @an_edge_that_brings_null(i1 %c, ptr %p) {
entry:
  br i1 %c, label %arm, label %join
arm:
  call void @may_exit()
  br label %join
join:
  %q = phi ptr [ null, %arm ], [ %p, %entry ]
  %v = load i32, ptr %q
  ret i32 %v
}
; CHECK-LABEL: @an_edge_that_brings_null(
; CHECK: call void @may_exit()
; CHECK-NEXT: unreachable
; CHECK: load i32, ptr %p

define i32 @unless_the_program_may_leave_first(i1 %c, ptr %p) {
entry:
  br i1 %c, label %arm, label %join
arm:
  call void @may_exit()
  br label %join
join:
  %q = phi ptr [ null, %arm ], [ %p, %entry ]
  call void @may_exit()
  %v = load i32, ptr %q
  ret i32 %v
}
; CHECK-LABEL: @unless_the_program_may_leave_first(
; CHECK: phi ptr [ null

define i32 @or_steps_away_from_null(i1 %c, ptr %p, i64 %i) {
entry:
  br i1 %c, label %arm, label %join
arm:
  call void @may_exit()
  br label %join
join:
  %q = phi ptr [ null, %arm ], [ %p, %entry ]
  %at = getelementptr i8, ptr %q, i64 %i
  %v = load i32, ptr %at
  ret i32 %v
}
; CHECK-LABEL: @or_steps_away_from_null(
; CHECK: phi ptr [ null
