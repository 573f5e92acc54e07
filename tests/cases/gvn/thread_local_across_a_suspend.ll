; A coroutine may go on in another thread.
; ARGS: -passes=gvn
@t = thread_local global i32 0
declare nonnull ptr @llvm.threadlocal.address.p0(ptr nonnull) nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i8 @llvm.coro.suspend(token, i1)
define void @f() presplitcoroutine {
  %a = call ptr @llvm.threadlocal.address.p0(ptr @t)
  store i32 1, ptr %a
  %s = call i8 @llvm.coro.suspend(token none, i1 false)
  %b = call ptr @llvm.threadlocal.address.p0(ptr @t)
  store i32 2, ptr %b
  ret void
}
; CHECK: %a = call ptr
; CHECK: %b = call ptr
