; A marker with a size ends the life of only those bytes.
; ARGS: -passes=dse
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @llvm.lifetime.end.p0(i64, ptr)

; CHECK: store i32 1
define i32 @upper_half() {
  %slot = alloca i64
  %upper = getelementptr i8, ptr %slot, i64 4
  store i32 1, ptr %upper
  call void @llvm.lifetime.end.p0(i64 4, ptr %slot)
  %kept = load i32, ptr %upper
  ret i32 %kept
}
