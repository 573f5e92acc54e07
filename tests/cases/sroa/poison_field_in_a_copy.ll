; A copy keeps its bytes apart, even if it is made through one integer.
; ARGS: -passes=sroa,instsimplify
target datalayout = "e-i64:64-f80:128"
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define i32 @f(i32 %x) {
  %t = alloca {i32,i32}
  %a = alloca {i32,i32}
  %b = alloca {i32,i32}
  store i32 %x, ptr %a
  %a1 = getelementptr i8, ptr %a, i64 4
  store i32 poison, ptr %a1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %a, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %t, i64 8, i1 false)
  %r = load i32, ptr %b
  ret i32 %r
}
; CHECK-NOT: ret i32 poison
; CHECK: ret i32 %
