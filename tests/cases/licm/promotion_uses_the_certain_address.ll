; The address that only the side path uses may be poison.
; ARGS: -passes=licm
define void @f(ptr %p, i64 %k, i1 %c, i32 %n) {
e:
  %a = getelementptr inbounds nuw i32, ptr %p, i64 %k
  %b = getelementptr i32, ptr %p, i64 %k
  br label %l
l:
  %i = phi i32 [0, %e], [%j, %m]
  br i1 %c, label %t, label %m
t:
  store i32 7, ptr %a
  br label %m
m:
  %v = load i32, ptr %b
  %w = add i32 %v, 1
  store i32 %w, ptr %b
  %j = add i32 %i, 1
  %d = icmp ult i32 %j, %n
  br i1 %d, label %l, label %x
x:
  ret void
}
; CHECK-NOT: ptr %a
; CHECK: ret void
