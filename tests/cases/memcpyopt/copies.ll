; ARGS: -passes=memcpyopt,dse
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @touch(ptr nocapture)

; CHECK-LABEL: @forwarded(
; CHECK-NEXT: @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 100
; CHECK-NEXT: ret void
define void @forwarded(ptr noalias %to, ptr %from) {
  %temporary = alloca [100 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %temporary, ptr %from, i64 100, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %temporary, i64 100, i1 false)
  ret void
}

; CHECK-LABEL: @source_changes(
; CHECK: @llvm.memcpy.p0.p0.i64(ptr %to, ptr %temporary
define void @source_changes(ptr noalias %to, ptr %from) {
  %temporary = alloca [100 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %temporary, ptr %from, i64 100, i1 false)
  store i8 0, ptr %from
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %temporary, i64 100, i1 false)
  ret void
}

; CHECK-LABEL: @moved(
; CHECK-NEXT: %a = alloca [100 x i8], align 16
; CHECK-NEXT: @touch(ptr %a)
; CHECK-NEXT: @touch(ptr %a)
define void @moved() {
  %b = alloca [100 x i8], align 16
  %a = alloca [100 x i8], align 1
  call void @touch(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 100, i1 false)
  call void @touch(ptr %b)
  ret void
}

; The next iteration goes on with what the source held.
; CHECK-LABEL: @still_needed(
; CHECK: @llvm.memcpy
define void @still_needed(i1 %more) {
entry:
  %a = alloca [100 x i8]
  %b = alloca [100 x i8]
  br label %loop
loop:
  call void @touch(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 100, i1 false)
  call void @touch(ptr %b)
  br i1 %more, label %loop, label %done
done:
  ret void
}
