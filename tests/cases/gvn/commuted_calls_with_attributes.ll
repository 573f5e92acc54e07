; The same attribute speaks of a different value in each call.
; ARGS: -passes=gvn
define i32 @f(i32 %a, i32 %b, i1 %c) {
  %x = call i32 @llvm.umin.i32(i32 range(i32 0, 10) %a, i32 %b)
  %y = call i32 @llvm.umin.i32(i32 range(i32 0, 10) %b, i32 %a)
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}
; CHECK-COUNT-2: call i32 @llvm.umin
