; The outer loop never runs, so nothing assigns what its early exit hands on.
; ARGS: -passes=loop(loop-unroll-and-jam) -unroll-and-jam-count=2
; CHECK: define i64 @never(
define i64 @never(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 1, %entry ], [ %next_i, %latch ]
  %more_i = icmp ugt i64 %i, 1
  br i1 %more_i, label %body, label %done
body:
  %low = trunc i64 %i to i32
  %leaves = icmp sgt i32 %low, 0
  br i1 %leaves, label %early, label %inner
inner:
  %j = phi i32 [ 1, %body ], [ %next_j, %inner ]
  %next_j = add i32 %j, 1
  %more_j = icmp ult i32 %j, %n
  br i1 %more_j, label %inner, label %latch
latch:
  %next_i = add i64 %i, -2
  br label %outer
early:
  ret i64 %i
done:
  ret i64 0
}
