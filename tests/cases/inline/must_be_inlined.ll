; Code that builds only if `alwaysinline` is obeyed.
; ARGS: -passes=always-inline,elim-avail-extern
; STDERR: 'step' is marked `alwaysinline` and is not inlined: it has a guaranteed tail call
declare i32 @next(i32)
declare void @may_throw()
declare i32 @__CxxFrameHandler3(...)

define internal i1 @is_set(i32 %bit) alwaysinline {
  callbr void asm "bt $0; jc ${1:l}", "i,!i"(i32 %bit) to label %no [label %yes]
no:
  ret i1 false
yes:
  ret i1 true
}

; CHECK-LABEL: @asm_goto(
; CHECK: callbr void asm "bt $0; jc ${1:l}", "i,!i"(i32 3)
define i1 @asm_goto() {
  %is = call i1 @is_set(i32 3)
  ret i1 %is
}

; CHECK-LABEL: define internal i32 @step(
define available_externally hidden i32 @step(i32 %x) alwaysinline {
  %r = musttail call i32 @next(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: @plain_call(
; CHECK-NEXT: = call i32 @next(
define i32 @plain_call(i32 %x) {
  %r = call i32 @step(i32 %x)
  %sum = add i32 %r, 1
  ret i32 %sum
}

; CHECK-LABEL: @tail_call(
; CHECK-NEXT: musttail call i32 @step(
define i32 @tail_call(i32 %x) {
  %r = musttail call i32 @step(i32 %x)
  ret i32 %r
}

define internal void @note() alwaysinline {
  call void @may_throw()
  ret void
}

; CHECK-LABEL: @in_funclet(
; CHECK: cleanuppad
; CHECK-NEXT: call void @may_throw() [ "funclet"(token %pad) ]
define void @in_funclet() personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw() to label %done unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  call void @note() [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
done:
  ret void
}
