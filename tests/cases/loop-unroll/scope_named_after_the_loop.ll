; The load is apart only from the store of the last iteration, which may be any of the copies.
; ARGS: -passes=loop-unroll
; CHECK: load i32, ptr %q{{$}}
define i32 @subject(ptr %p, ptr %q) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %cell = getelementptr i32, ptr %p, i32 %i
  store i32 %i, ptr %cell, !alias.scope !0
  %next = add i32 %i, 1
  %wanted = load volatile i1, ptr @go
  br i1 %wanted, label %body, label %done, !llvm.loop !3
done:
  %last = load i32, ptr %q, !noalias !0
  ret i32 %last
}
@go = external global i1
declare void @llvm.experimental.noalias.scope.decl(metadata)
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
!3 = distinct !{!3, !{!"llvm.loop.unroll.count", i32 2}}
