; What nothing needs goes, and the unnamed globals that stay are numbered afresh.
; ARGS: -passes=globaldce
; CHECK-NOT: i8 1
; CHECK: @0 = private constant i8 2
; CHECK-NEXT: @1 = private constant i8 3
; CHECK-NEXT: @partner = linkonce_odr
; CHECK-NOT: @ping
; CHECK: ret ptr @0
; CHECK: !0 = !{ptr @1}
$pair = comdat any
@0 = private constant i8 1
@1 = private constant i8 2
@2 = private constant i8 3
@partner = linkonce_odr global i8 4, comdat($pair)

define internal ptr @ping() {
  call ptr @pong()
  ret ptr @0
}
define internal ptr @pong() {
  %result = call ptr @ping()
  ret ptr %result
}
define weak_odr ptr @pair() comdat {
  ret ptr @1
}
!named = !{!0}
!0 = !{ptr @2}
