; ARGS: -passes=lcssa
define i32 @two_exits_from_a_nest(ptr %p, i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %v = load volatile i32, ptr %p
  br i1 %c, label %early, label %again
again:
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %late
early:
  br label %join
late:
  br label %join
join:
  ret i32 %v
}
; CHECK: latch:
; CHECK-NEXT: [[INNER:%[a-z.0-9]+]] = phi i32 [ %v, %again ]
; CHECK: early:
; CHECK-NEXT: [[EARLY:%[a-z.0-9]+]] = phi i32 [ %v, %inner ]
; CHECK: late:
; CHECK-NEXT: [[LATE:%[a-z.0-9]+]] = phi i32 [ [[INNER]], %latch ]
; CHECK: [[JOINED:%[a-z.0-9]+]] = phi i32 [ [[EARLY]], %early ], [ [[LATE]], %late ]
; CHECK-NEXT: ret i32 [[JOINED]]
