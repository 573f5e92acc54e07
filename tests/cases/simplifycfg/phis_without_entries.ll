; ARGS: -passes=simplifycfg
; CHECK: call void @use(i64 poison, ptr poison)
define void @f() {
  %number = phi i64
  %address = phi ptr
  call void @use(i64 %number, ptr %address)
  ret void
}

declare void @use(i64, ptr)
