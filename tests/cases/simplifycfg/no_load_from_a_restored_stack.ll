; The store shows that the slot was there, but llvm.stackrestore has released it since.
; ARGS: -passes=simplifycfg
; CHECK: read:
; CHECK-NEXT: load i32
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @llvm.stackrestore.p0(ptr) nocallback nofree nosync nounwind willreturn
define i32 @subject(ptr %slot, ptr %mark, i1 %wanted) {
entry:
  store i32 1, ptr %slot, align 4
  call void @llvm.stackrestore.p0(ptr %mark)
  br i1 %wanted, label %read, label %join
read:
  %value = load i32, ptr %slot, align 4
  br label %join
join:
  %result = phi i32 [ %value, %read ], [ 0, %entry ]
  ret i32 %result
}
