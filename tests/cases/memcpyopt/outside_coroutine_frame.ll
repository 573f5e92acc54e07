; The slot that outlives a coroutine's frame is not merged with one that may live in it.
; ARGS: -passes=memcpyopt
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @fill(ptr nocapture)
declare void @use(ptr nocapture)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @marked(
; CHECK: call void @use(ptr %result)
define void @marked() presplitcoroutine {
  %temporary = alloca [32 x i8]
  %result = alloca [32 x i8], !coro.outside.frame !{}
  call void @fill(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  call void @use(ptr %result)
  ret void
}

; CHECK-LABEL: @plain(
; CHECK: call void @use(ptr %temporary)
define void @plain() presplitcoroutine {
  %temporary = alloca [32 x i8]
  %result = alloca [32 x i8]
  call void @fill(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  call void @use(ptr %result)
  ret void
}
