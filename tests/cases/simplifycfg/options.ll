; ARGS: -passes=simplifycfg<no-speculate-blocks;switch-range-to-icmp;bonus-inst-threshold=2>
declare void @hit()

define i32 @no_select(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %y = add i32 %x, 1
  br label %join
join:
  %r = phi i32 [ %y, %arm ], [ 0, %entry ]
  ret i32 %r
}
; CHECK-LABEL: @no_select(
; CHECK: br i1 %c

define void @range(i8 %x) {
entry:
  switch i8 %x, label %done [ i8 -1, label %body
                              i8 0, label %body
                              i8 1, label %body ]
body:
  call void @hit()
  br label %done
done:
  ret void
}
; CHECK-LABEL: @range(
; CHECK: add i8 %x, 1
; CHECK-NEXT: icmp ule i8 {{%\d+}}, 2

define void @two_bonus_instructions(i1 %c, i32 %x) {
entry:
  br i1 %c, label %second, label %done
second:
  %y = mul i32 %x, %x
  %z = mul i32 %y, %x
  %d = icmp sgt i32 %z, 9
  br i1 %d, label %body, label %done
body:
  call void @hit()
  br label %done
done:
  ret void
}
; CHECK-LABEL: @two_bonus_instructions(
; CHECK: select i1 %c, i1 %d, i1 false
