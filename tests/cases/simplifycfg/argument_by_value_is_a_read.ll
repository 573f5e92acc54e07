; Passing by value reads the argument, whatever the callee does.
; ARGS: -passes=simplifycfg
declare noundef i32 @s(i32) speculatable memory(none) nounwind willreturn
declare i32 @s2(ptr byval(i32)) speculatable memory(none) nounwind willreturn
define i32 @f(i1 %c, ptr %p) {
e:
  br i1 %c, label %a, label %m
a:
  %x = call i32 @s2(ptr byval(i32) %p)
  br label %m
m:
  %r = phi i32 [%x, %a], [0, %e]
  ret i32 %r
}
; CHECK: br i1 %c
; CHECK: call i32 @s2
