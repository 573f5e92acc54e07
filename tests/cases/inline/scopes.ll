; `noalias` arguments become scopes, which a loop declares anew in each iteration.
; ARGS: -passes=inline
define void @copy(ptr noalias %to, ptr noalias %from) {
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  ret void
}

; The loaded pointer may be the argument, which has escaped.
define void @leak(ptr noalias %own, ptr %slot) {
  store ptr %own, ptr %slot
  %other = load ptr, ptr %slot
  store i32 1, ptr %own
  store i32 2, ptr %other
  ret void
}

; CHECK-LABEL: @once(
; CHECK-NEXT: load i32, ptr %b{{.*}}!alias.scope ![[FROM:[0-9]+]], !noalias ![[TO:[0-9]+]]
; CHECK-NEXT: store i32 {{.*}}!alias.scope ![[TO]], !noalias ![[FROM]]
define void @once(ptr %a, ptr %b) {
  call void @copy(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @repeatedly(
; CHECK: loop:
; CHECK-COUNT-2: call void @llvm.experimental.noalias.scope.decl
; CHECK-NEXT: load i32
define void @repeatedly(ptr %a, ptr %b, i1 %more) {
entry:
  br label %loop
loop:
  call void @copy(ptr %a, ptr %b)
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @leaked(
; CHECK: store i32 2, ptr %other.i{{$}}
define void @leaked(ptr %a, ptr %b) {
  call void @leak(ptr %a, ptr %b)
  ret void
}
