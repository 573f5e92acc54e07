; ARGS: -passes=sroa
; PRINTS: 16843009 7 1065353216 513 30 9
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@format = private constant [18 x i8] c"%d %d %d %d %d %d\00"
declare i32 @printf(ptr, ...)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define i32 @main(i32 %one) {
entry:
  %a = alloca { i32, i32, float }
  %b = alloca { i32, i32, float }
  %bytes = alloca [2 x i8]
  %lanes = alloca <4 x i32>
  %x = alloca i32
  %y = alloca i32
  call void @llvm.memset.p0.i64(ptr %a, i8 1, i64 12, i1 false)
  %a1 = getelementptr { i32, i32, float }, ptr %a, i32 0, i32 1
  store { i32, float } { i32 7, float 1.0 }, ptr %a1
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 12, i1 false)
  %all = load [3 x i32], ptr %b
  %filled = extractvalue [3 x i32] %all, 0
  %stored = extractvalue [3 x i32] %all, 1
  %punned = extractvalue [3 x i32] %all, 2

  %high = getelementptr i8, ptr %bytes, i64 1
  store i8 1, ptr %bytes
  store i8 2, ptr %high
  %both = load i16, ptr %bytes, align 1
  %joined = zext i16 %both to i32

  store <4 x i32> <i32 10, i32 20, i32 30, i32 40>, ptr %lanes
  %third = getelementptr i32, ptr %lanes, i64 2
  %lane = load i32, ptr %third

  store i32 9, ptr %x
  store i32 8, ptr %y
  %c = icmp ne i32 %one, 0
  %either = select i1 %c, ptr %x, ptr %y
  %chosen = load i32, ptr %either
  call i32 (ptr, ...) @printf(ptr @format, i32 %filled, i32 %stored, i32 %punned, i32 %joined, i32 %lane, i32 %chosen)
  ret i32 0
}
; CHECK-LABEL: @main(
; CHECK-NOT: {{alloca|load|store |@llvm.mem}}
; CHECK: ret i32 0
