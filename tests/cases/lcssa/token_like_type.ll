; LLVM allows no phi of a handle like this one. So the loop is not closed over it, copied or deleted.
; ARGS: -passes=lcssa,loop-unroll,loop(loop-deletion)
; STDERR: the loop is not unrolled: it defines a token
; CHECK: %handle = call
; CHECK-NOT: phi
; CHECK-NOT: call target
; CHECK: %handle, i8 1)
declare target("dx.RawBuffer", i32, 1, 0) @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr) memory(none) nounwind willreturn nocallback
declare i32 @llvm.dx.resource.updatecounter(target("dx.RawBuffer", i32, 1, 0), i8)

define void @subject(i32 %count) mustprogress {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %handle = call target("dx.RawBuffer", i32, 1, 0) @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %i, ptr null)
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %count
  br i1 %again, label %body, label %done, !llvm.loop !0
done:
  %old = call i32 @llvm.dx.resource.updatecounter(target("dx.RawBuffer", i32, 1, 0) %handle, i8 1)
  ret void
}
!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 2}}
