; ARGS: -passes=reassociate

; CHECK-LABEL: @cancels(
; CHECK-NEXT: add i32 %b, 3
; CHECK-NEXT: ret
define i32 @cancels(i32 %a, i32 %b) {
  %one = add nsw i32 %a, 1
  %difference = sub nsw i32 %b, %a
  %sum = add nsw i32 %one, %difference
  %all = add nsw i32 %sum, 2
  ret i32 %all
}

; CHECK-LABEL: @keeps_flags(
; CHECK-COUNT-2: add nsw
define i32 @keeps_flags(i32 %a, i32 %b) {
  %one = add nsw i32 %a, 1
  %sum = add nsw i32 %one, %b
  ret i32 %sum
}
