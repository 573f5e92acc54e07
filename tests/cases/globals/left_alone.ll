; ARGS: -passes=globalopt,ipsccp,globaldce
$group = comdat any
@unread = internal global i32 0
@outside = global i32 0
; The linker may pick this copy of the group for all modules.
; CHECK: @alias = linkonce_odr alias
@alias = linkonce_odr alias void (), ptr @member
define linkonce_odr void @member() comdat($group) {
  ret void
}

; CHECK-LABEL: @as_written(
; CHECK-NEXT: store i32 1, ptr @unread
define ptr @as_written() noinline optnone {
  store i32 1, ptr @unread
  ret ptr @member
}

; It would touch more than its arguments' memory.
; CHECK-LABEL: @through_a_lane(
; CHECK-NEXT: extractelement <2 x ptr> %both
define internal void @through_a_lane(<2 x ptr> %both) memory(argmem: readwrite) {
  %first = extractelement <2 x ptr> %both, i32 0
  store i32 1, ptr %first
  ret void
}
define void @caller() {
  call void @through_a_lane(<2 x ptr> <ptr @outside, ptr @outside>)
  ret void
}
