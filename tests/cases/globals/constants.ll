; ARGS: -passes=globalopt,ipsccp
; CHECK: @never_changed = internal constant
; CHECK-NEXT: @never_read = internal global
; CHECK-NEXT: @escapes = internal global
@never_changed = internal global [2 x i32] [i32 1, i32 2]
@never_read = internal global i32 0
@escapes = internal global i32 0
declare void @use(...)

; CHECK-LABEL: @hands_on(
; CHECK: call void (...) @use(i32 %varies, i32 7)
define internal i32 @hands_on(i32 %varies, i32 %fixed) {
  call void (...) @use(i32 %varies, i32 %fixed)
  call i32 @hands_on(i32 %fixed, i32 %fixed)
  ret i32 %fixed
}

; As a constant, the pointer would be other memory.
; CHECK-LABEL: @only_arguments(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @only_arguments(ptr %p) memory(argmem: write) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @caller(
; CHECK-NOT: @never_read
; CHECK: ret i32 7
define i32 @caller(i64 %i) {
  %at = getelementptr i32, ptr @never_changed, i64 %i
  %value = load i32, ptr %at
  store i32 %value, ptr @never_read
  call void @only_arguments(ptr @escapes)
  %result = call i32 @hands_on(i32 %value, i32 7)
  ret i32 %result
}
