; RUN: opt -S -passes=memcpyopt %s
; The end of a lifetime is taken for a call that writes %old, and is made to name a field of %pair, which is invalid.
define i8 @copy_dead() {
  %pair = alloca [2 x i8]
  %old = alloca i8
  call void @llvm.lifetime.end.p0(ptr %old)
  %stale = load i8, ptr %old
  %second = getelementptr [2 x i8], ptr %pair, i32 0, i32 1
  store i8 %stale, ptr %second
  ret i8 0
}
