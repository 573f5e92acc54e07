; The branch that closes the loop is a call, with a scope that each copy declares anew.
; ARGS: -passes=loop-unroll
declare void @llvm.experimental.noalias.scope.decl(metadata)
declare void @w(ptr)
declare ptr @get()
declare i32 @pers(...)
define void @f() personality ptr @pers {
e:
  br label %h
h:
  %p = call ptr @get()
  %q = call ptr @get()
  call void @llvm.experimental.noalias.scope.decl(metadata !4)
  store i32 1, ptr %p, !alias.scope !4
  invoke void @w(ptr %q) to label %h unwind label %x, !noalias !4, !llvm.loop !0
x:
  %l = landingpad {ptr,i32} cleanup
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}
!2 = distinct !{!2}
!3 = distinct !{!3, !2}
!4 = !{!3}
; CHECK: invoke {{.*}}
; CHECK: store {{.*}} !alias.scope !5
; CHECK: !noalias !5
