; ARGS: -passes=correlated-propagation

; CHECK-LABEL: @chain(
; CHECK: body:
; CHECK-NEXT: ret i1 true
define i1 @chain(i64 %i, i64 %n, i64 %length) {
entry:
  %fits = icmp ule i64 %n, %length
  %more = icmp ult i64 %i, %n
  %both = and i1 %fits, %more
  br i1 %both, label %body, label %done
body:
  %next = add i64 %i, 1
  %is_inside = icmp ule i64 %next, %length
  ret i1 %is_inside
done:
  ret i1 false
}

; Where `%i` is zero, one less is the greatest number.
; CHECK-LABEL: @may_wrap(
; CHECK: ret i1 %is_inside
define i1 @may_wrap(i64 %i, i64 %n) {
entry:
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %before = add i64 %i, -1
  %is_inside = icmp ult i64 %before, %n
  ret i1 %is_inside
done:
  ret i1 false
}

; CHECK-LABEL: @positive(
; CHECK: udiv i32 %x, 10
; CHECK-NOT: i32 -1,
; CHECK: i32 1, label
define i32 @positive(i32 %x) {
entry:
  %is_positive = icmp sgt i32 %x, 0
  br i1 %is_positive, label %body, label %done
body:
  %tenth = sdiv i32 %x, 10
  switch i32 %tenth, label %other [ i32 -1, label %done  i32 1, label %done ]
other:
  ret i32 %tenth
done:
  ret i32 0
}
