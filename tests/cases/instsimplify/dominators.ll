; ARGS: -passes=instsimplify
declare void @use(...)

; CHECK-LABEL: @conditions(
; CHECK: @use(i1 true, i1 true, i1 %open)
; CHECK: @use(i1 %later)
define void @conditions(i32 %n) {
  %positive = icmp sgt i32 %n, 0
  br i1 %positive, label %test, label %done
test:
  %small = icmp slt i32 %n, 10
  br i1 %small, label %inside, label %done
inside:
  %less_one = add i32 %n, -1
  %index = icmp ult i32 %less_one, 9
  %some = icmp ne i32 %n, 0
  %open = icmp slt i32 %n, 9
  call void (...) @use(i1 %index, i1 %some, i1 %open)
  br label %done
done:
  %later = icmp sgt i32 %n, 0
  call void (...) @use(i1 %later)
  ret void
}

; CHECK-LABEL: @accessed(
; CHECK: @use(i1 %before)
; CHECK: ret i1 false
define i1 @accessed(ptr %p) {
  %before = icmp eq ptr %p, null
  call void (...) @use(i1 %before)
  store i8 0, ptr %p
  %after = icmp eq ptr %p, null
  ret i1 %after
}

; CHECK-LABEL: @phis(
; CHECK: @use(i32 %above, i32 %not_above, i32 %may_be_poison)
define void @phis(i1 %c, i32 %a) {
entry:
  %above = add i32 %a, 1
  br i1 %c, label %side, label %join
side:
  %beside = add i32 %a, 2
  br label %join
join:
  %available = phi i32 [ poison, %entry ], [ %above, %side ]
  %not_above = phi i32 [ poison, %entry ], [ %beside, %side ]
  %may_be_poison = phi i32 [ undef, %entry ], [ %above, %side ]
  call void (...) @use(i32 %available, i32 %not_above, i32 %may_be_poison)
  ret void
}

; CHECK-LABEL: @round_the_loop(
; CHECK: ret i32 %a
define i32 @round_the_loop(i1 %c, i32 %a) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %a, %entry ], [ %next, %loop ]
  %next = mul i32 %x, 1
  br i1 %c, label %loop, label %done
done:
  ret i32 %next
}
