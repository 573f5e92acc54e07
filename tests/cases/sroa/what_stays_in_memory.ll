; ARGS: -passes=sroa -pass-remarks-missed=sroa
target datalayout = "e-i64:64-ni:1"
declare void @see(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i32 @only_the_volatile_part(i32 %x) {
  %a = alloca [2 x i32], align 8
  %second = getelementptr i32, ptr %a, i64 1
  store i32 %x, ptr %a
  store volatile i32 %x, ptr %second
  %v = load i32, ptr %a
  ret i32 %v
}
; CHECK-LABEL: @only_the_volatile_part(
; CHECK-NEXT: %a.sroa = alloca i32, align 4
; CHECK-NEXT: store volatile i32 %x, ptr %a.sroa
; CHECK-NEXT: ret i32 %x

define i32 @only_the_large_part(ptr %from, ptr %to) {
  %a = alloca { i32, [100 x i32] }
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr align 4 %from, i64 404, i1 false)
  store i32 0, ptr %from
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 404, i1 false)
  %v = load i32, ptr %a
  ret i32 %v
}
; CHECK-LABEL: @only_the_large_part(
; CHECK-NEXT: alloca [100 x i32]
; CHECK-NEXT: load <4 x i8>, ptr %from, align 4
; CHECK-COUNT-2: i64 400, i1 false)

define i64 @pointer_that_is_not_bits(ptr addrspace(1) %p) {
  %a = alloca i64
  store ptr addrspace(1) %p, ptr %a
  %v = load i64, ptr %a
  ret i64 %v
}
; CHECK-LABEL: @pointer_that_is_not_bits(
; CHECK-NEXT: alloca

define void @variable_index(i64 %i) {
  %a = alloca [2 x i32]
  %at = getelementptr i32, ptr %a, i64 %i
  store i32 0, ptr %at
  ret void
}
; STDERR: in function 'variable_index': a stays in memory, because this `getelementptr` uses its address
