; ARGS: -passes=loop-deletion -verify-each -loopify-each -S
declare void @may_not_return() nounwind memory(none)
declare void @llvm.assume(i1)

; CHECK-LABEL: @stores(
; CHECK: br i1 %more, label %loop
define void @stores(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 0, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @loads(
; CHECK-NOT: label %loop
define void @loads(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = load i32, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @loads_volatile(
; CHECK: br i1 %more, label %loop
define void @loads_volatile(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = load volatile i32, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @calls(
; CHECK: br i1 %more, label %loop
define void @calls(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @may_not_return()
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @assumes(
; CHECK-NOT: label %loop
define void @assumes(i32 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.assume(i1 %c)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @result_varies(
; CHECK: br i1 %more, label %loop
define i32 @result_varies(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}

; The division is sure to run, so it may move.
; CHECK-LABEL: @result_is_invariant(
; CHECK: sdiv exact i32 %n, %d
; CHECK-NOT: label %loop
define i32 @result_is_invariant(i32 %n, i32 %d) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %q = sdiv exact i32 %n, %d
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %q
}

; CHECK-LABEL: @exits_agree(
; CHECK-NOT: label %loop
define i32 @exits_agree(i1 %early, i1 %more) mustprogress {
entry:
  br label %loop
loop:
  br i1 %early, label %done, label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  %result = phi i32 [ 1, %loop ], [ 1, %latch ]
  ret i32 %result
}

; CHECK-LABEL: @exits_differ(
; CHECK: br i1 %more, label %loop
define i32 @exits_differ(i1 %early, i1 %more) mustprogress {
entry:
  br label %loop
loop:
  br i1 %early, label %done, label %latch
latch:
  br i1 %more, label %loop, label %done
done:
  %result = phi i32 [ 1, %loop ], [ 2, %latch ]
  ret i32 %result
}

; CHECK-LABEL: @never_entered(
; CHECK-NOT: store
define void @never_entered(ptr %p) {
entry:
  br i1 false, label %loop, label %done
loop:
  store volatile i32 0, ptr %p
  br label %loop
done:
  ret void
}
