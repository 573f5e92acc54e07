; Each trip stores a[i] in the header and loads it back in the body, so the trips are independent.
; Right: rotation, which moves the store into the trip before its load, drops parallel_accesses.
; Wrong: the promise is kept; LLVM's vectorizer then believes it and 24 is printed.
; ARGS: -passes=loop(loop-rotate)
; PRINTS: 120
define void @subject(ptr noalias %a, ptr noalias %b, ptr noalias %ix, i64 %n) {
entry:
  br label %h
h:
  %i = phi i64 [0,%entry],[%i1,%body]
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %i, ptr %p, !llvm.access.group !2
  %c = icmp slt i64 %i, %n
  br i1 %c, label %body, label %x
body:
  %kp = getelementptr inbounds i64, ptr %ix, i64 %i
  %k = load i64, ptr %kp, !llvm.access.group !2
  %q = getelementptr inbounds i64, ptr %a, i64 %k
  %v = load i64, ptr %q, !llvm.access.group !2
  %o = getelementptr inbounds i64, ptr %b, i64 %i
  store i64 %v, ptr %o, !llvm.access.group !2
  %i1 = add nsw i64 %i, 1
  br label %h, !llvm.loop !0
x:
  ret void
}
@A = global [17 x i64] zeroinitializer
@B = global [17 x i64] zeroinitializer
@I = global [16 x i64] [i64 0,i64 1,i64 2,i64 3,i64 4,i64 5,i64 6,i64 7,i64 8,i64 9,i64 10,i64 11,i64 12,i64 13,i64 14,i64 15]
@fmt = constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr,...)
declare i64 @llvm.vector.reduce.add.v16i64(<16 x i64>)
define i32 @main() {
  call void @subject(ptr @A, ptr @B, ptr @I, i64 16)
  %v = load <16 x i64>, ptr @B, align 8
  %s = call i64 @llvm.vector.reduce.add.v16i64(<16 x i64> %v)
  call i32 (ptr,...) @printf(ptr @fmt, i64 %s)
  ret i32 0
}
!0 = distinct !{!0, !1, !3, !4}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}
!3 = !{!"llvm.loop.vectorize.width", i32 4}
!4 = !{!"llvm.loop.vectorize.enable", i1 true}
; CHECK: !llvm.loop [[ID:![0-9]+]]
; CHECK: [[ID]] = distinct !{[[ID]], !3, !4}
