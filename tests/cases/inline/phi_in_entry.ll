; An entry block may have a phi, with no values. Its copy in the caller gets an edge.
; ARGS: -passes=inline
; CHECK: define i32 @caller
; CHECK-NOT: call
; CHECK: ret i32
define i32 @callee(i1 %test) {
entry:
  %nothing = phi i32
  br i1 %test, label %odd, label %even
odd:
  ret i32 %nothing
even:
  ret i32 2
}

define i32 @caller(i1 %test) {
  %result = call i32 @callee(i1 %test)
  ret i32 %result
}
