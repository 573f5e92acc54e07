; ARGS: -passes=indvars -verify-each -loopify-each -S
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; CHECK-LABEL: @signed(
; CHECK: loop:
; CHECK-NEXT: phi i64
; CHECK-NOT: i32
; CHECK: icmp slt i64
define void @signed(ptr %p, i32 %n, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %index = add nsw i32 %i, %k
  %wide = sext i32 %index to i64
  store volatile i64 %wide, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The exit test keeps the counter from wrapping.
; CHECK-LABEL: @proved(
; CHECK: loop:
; CHECK-NEXT: phi i64
; CHECK-NOT: zext
; CHECK: icmp ult i64
define void @proved(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  store volatile i64 %wide, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @may_wrap(
; CHECK: phi i32
; CHECK: sext i32 %i
define void @may_wrap(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  store volatile i64 %wide, ptr %p
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @may_be_negative(
; CHECK: phi i32
; CHECK: zext i32 %i
define void @may_be_negative(ptr %p, i32 %n, i32 %a) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %a, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  store volatile i64 %wide, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @index_may_wrap(
; CHECK: phi i32
; CHECK: sext i32 %index
define void @index_may_wrap(ptr %p, i32 %n, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %index = add i32 %i, %k
  %wide = sext i32 %index to i64
  store volatile i64 %wide, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @narrow_use(
; CHECK: phi i64
; CHECK-NEXT: trunc i64
; CHECK-NOT: sext
define void @narrow_use(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %wide = sext i32 %i to i64
  store volatile i64 %wide, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
