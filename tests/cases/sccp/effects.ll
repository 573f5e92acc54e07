; ARGS: -passes=sccp
declare range(i32 7, 8) i32 @seven()

; CHECK-LABEL: @call_stays(
; CHECK-NEXT: call i32 @seven()
; CHECK-NEXT: ret i32 7
define i32 @call_stays() {
  %result = call i32 @seven()
  ret i32 %result
}

; CHECK-LABEL: @result_of_musttail_stays(
; CHECK: ret i32 %result
define i32 @result_of_musttail_stays() {
  %result = musttail call i32 @seven()
  ret i32 %result
}
