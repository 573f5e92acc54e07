; The store is in the scope of one iteration and the load in that of the next, so they may be the same cell.
; ARGS: -passes=loop-rotate
; CHECK: store i32 %{{[a-z.0-9]+}}, ptr %p, !alias.scope
; CHECK: load i32, ptr %q{{$}}
define i32 @subject(ptr %p, ptr %q, i32 %count) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %again = icmp slt i32 %i, %count
  br i1 %again, label %body, label %done
body:
  store i32 %i, ptr %p, !alias.scope !0
  %next = add i32 %i, 1
  %junk = mul i32 %next, %i
  br label %head
done:
  %last = load i32, ptr %q, !noalias !0
  ret i32 %last
}
declare void @llvm.experimental.noalias.scope.decl(metadata)
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
