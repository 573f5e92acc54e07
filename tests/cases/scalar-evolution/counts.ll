; The count of each kind of exit test.
; ARGS: -passes=print<scalar-evolution> -disable-output
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; STDERR-LABEL: 'guarded'
; STDERR: backedge-taken count is (-1 + %n), at most 2147483646
define void @guarded(i32 %n) {
entry:
  %enter = icmp sgt i32 %n, 0
  br i1 %enter, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'unguarded'
; STDERR: backedge-taken count is (-1 + (1 smax %n))
define void @unguarded(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'falling'
; STDERR: backedge-taken count is ((-1 + %n) /u 3)
define void @falling(i32 %n) {
entry:
  %enter = icmp sgt i32 %n, 0
  br i1 %enter, label %loop, label %done
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, -3
  %more = icmp sgt i32 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The counter may step over the limit and wrap.
; STDERR-LABEL: 'may_wrap'
; STDERR: backedge-taken count is unknown
define void @may_wrap(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Then it would run for ever, which is promised not to happen.
; STDERR-LABEL: 'must_end'
; STDERR: backedge-taken count is (
define void @must_end(i32 %n) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The limit may be the greatest number.
; STDERR-LABEL: 'inclusive'
; STDERR: backedge-taken count is unknown
define void @inclusive(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ule i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; 3 * 171 is 1, in eight bits.
; STDERR-LABEL: 'round_the_type'
; STDERR: backedge-taken count is 170, at most 170
define void @round_the_type() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 3
  %more = icmp ne i8 %next, 1
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'misses'
; STDERR: backedge-taken count is unknown
define void @misses() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 2
  %more = icmp ne i8 %next, 1
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'pointer'
; STDERR: backedge-taken count is ((-4 + {{.*}}) /u 4)
define void @pointer(ptr %p, ptr %end) {
entry:
  br label %loop
loop:
  %i = phi ptr [ %p, %entry ], [ %next, %loop ]
  %next = getelementptr inbounds i32, ptr %i, i64 1
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Only running it tells.
; STDERR-LABEL: 'tripling'
; STDERR: backedge-taken count is 4, at most 4
define void @tripling() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = mul i32 %i, 3
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'halving'
; STDERR: backedge-taken count is unknown, at most 32
define void @halving(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %next = lshr i32 %i, 1
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'two_exits'
; STDERR: backedge-taken count is (9 umin %n), at most 9
; STDERR-NEXT: exit from %loop: count is %n
; STDERR-NEXT: exit from %latch: count is 9
define void @two_exits(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp eq i32 %i, %n
  br i1 %found, label %done, label %latch
latch:
  %next = add i32 %i, 1
  switch i32 %next, label %loop [ i32 10, label %done ]
done:
  ret void
}

; The stride is positive or the first test fails, or else the loop would never end or its counter would overflow.
; STDERR-LABEL: 'stride_of_unknown_sign'
; STDERR: backedge-taken count is {{.*}} /u (1 umax %stride)
define void @stride_of_unknown_sign(i32 %n, i32 %stride) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, %stride
  %more = icmp slt i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'stride_may_be_zero'
; STDERR: backedge-taken count is unknown{{$}}
define void @stride_may_be_zero(i32 %n, i32 %stride) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, %stride
  %more = icmp slt i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'promoted_byte'
; STDERR: backedge-taken count is (-1 + (1 umax %n)), at most 254
define void @promoted_byte(i8 %n) {
entry:
  %limit = zext i8 %n to i32
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %promoted = zext i8 %next to i32
  %more = icmp slt i32 %promoted, %limit
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The extension says nothing of whether the byte wraps.
; STDERR-LABEL: 'promoted_byte_may_wrap'
; STDERR: backedge-taken count is unknown{{$}}
define void @promoted_byte_may_wrap(i8 %n) {
entry:
  %limit = zext i8 %n to i32
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 3
  %promoted = zext i8 %next to i32
  %more = icmp slt i32 %promoted, %limit
  br i1 %more, label %loop, label %done
done:
  ret void
}
