; ARGS: -passes=simplifycfg
declare void @use(i32)

define void @comparisons_in_a_row(i32 %x) {
entry:
  %c = icmp eq i32 %x, 1
  br i1 %c, label %one, label %next, !prof !0
next:
  %d = icmp ne i32 %x, 2
  br i1 %d, label %done, label %two, !prof !1
one:
  call void @use(i32 1)
  br label %done
two:
  call void @use(i32 2)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @comparisons_in_a_row(
; CHECK: switch i32 %x, label %done [
; CHECK-NEXT: i32 1, label %one
; CHECK-NEXT: i32 2, label %two
; CHECK-NEXT: ], !prof [[ROW:!\d+]]

define void @chain_with_a_range(i8 %x) {
entry:
  %a = icmp eq i8 %x, 95
  %shifted = add i8 %x, -48
  %b = icmp ult i8 %shifted, 2
  %c = select i1 %a, i1 true, i1 %b
  br i1 %c, label %hit, label %done
hit:
  call void @use(i32 1)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @chain_with_a_range(
; CHECK-NEXT: entry:
; CHECK-NEXT: switch i8 %x, label %done [
; CHECK-NEXT: i8 48, label %hit
; CHECK-NEXT: i8 49, label %hit
; CHECK-NEXT: i8 95, label %hit

define void @impossible_case_and_dead_default(i32 %x) {
entry:
  %bit = and i32 %x, 4
  switch i32 %bit, label %never [ i32 0, label %clear
                                  i32 1, label %never
                                  i32 4, label %done ]
never:
  call void @use(i32 9)
  br label %done
clear:
  call void @use(i32 0)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @impossible_case_and_dead_default(
; CHECK: icmp eq i32 %bit
; CHECK-NOT: i32 9
; CHECK: ret void

define void @on_a_select(i1 %c) {
entry:
  %x = select i1 %c, i32 7, i32 8
  switch i32 %x, label %done [ i32 7, label %seven
                               i32 9, label %nine ]
seven:
  call void @use(i32 7)
  br label %done
nine:
  call void @use(i32 9)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @on_a_select(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %c, label %seven, label %done

define i32 @picks_one_of_two_values(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 3, label %a
                               i32 4, label %b
                               i32 5, label %a ]
a:
  br label %done
b:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 7, %a ], [ 7, %b ]
  ret i32 %r
}
; CHECK-LABEL: @picks_one_of_two_values(
; CHECK: add i32 %x, -3
; CHECK-NEXT: icmp ule i32 {{%\d+}}, 2
; CHECK-NEXT: select i1 {{%\d+}}, i32 7, i32 0

define void @wider_than_we_compute(i256 %x) {
entry:
  switch i256 %x, label %done [ i256 1, label %one
                                i256 2, label %done ]
one:
  call void @use(i32 1)
  br label %done
done:
  ret void
}
; CHECK-LABEL: @wider_than_we_compute(
; CHECK: icmp eq i256 %x, 1

; CHECK: [[ROW]] = !{!"branch_weights", i32 15, i32 7, i32 6}
!0 = !{!"branch_weights", i32 1, i32 3}
!1 = !{!"branch_weights", i32 5, i32 2}
