; An exception that left the callee still reaches the caller's pad.
; ARGS: -passes=inline
declare void @may_throw()
declare i32 @personality(...)
declare i32 @other_personality(...)
@type = external constant ptr

define void @cleans_up() personality ptr @personality {
entry:
  invoke void @may_throw() to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
done:
  tail call void @may_throw()
  ret void
}

; CHECK-LABEL: @catches(
; CHECK: landingpad
; CHECK-NEXT: cleanup
; CHECK-NEXT: catch ptr @type
; CHECK-NEXT: br label %handler.body
; CHECK: invoke void @may_throw()
; CHECK-NEXT: unwind label %handler{{$}}
; CHECK: handler.body:
; CHECK-NEXT: %step = phi i32 {{.*}}[ 2, %pad.i ]
; CHECK-NEXT: %exception = phi {{.*}}[ %caught.i, %pad.i ]
define i32 @catches() personality ptr @personality {
entry:
  invoke void @may_throw() to label %next unwind label %handler
next:
  invoke void @cleans_up() to label %done unwind label %handler
handler:
  %step = phi i32 [ 1, %entry ], [ 2, %next ]
  %exception = landingpad { ptr, i32 } catch ptr @type
  ret i32 %step
done:
  ret i32 0
}

; CHECK-LABEL: define void @has_none() personality ptr @personality {
; CHECK: resume
; CHECK-NOT: tail
; CHECK: ret void
define void @has_none() {
  call void @cleans_up()
  ret void
}

; CHECK-LABEL: @has_another(
; CHECK-NEXT: call void @cleans_up()
define void @has_another() personality ptr @other_personality {
  call void @cleans_up()
  ret void
}
