; ARGS: -passes=instsimplify
target datalayout = "e-i64:64"
@one = global i32 0
@two = global i32 0
@shared = unnamed_addr constant i32 0
@weak = extern_weak global i32
declare void @use(...)

; CHECK-LABEL: @objects(
; CHECK: @use(i1 false, i1 %past_end, i1 %merged, i1 false, i1 %absent, i1 false)
define void @objects() {
  %slot = alloca i32
  %distinct = icmp eq ptr @one, @two
  %past_end = icmp eq ptr getelementptr (i32, ptr @one, i64 1), @two
  %merged = icmp eq ptr @one, @shared
  %null = icmp eq ptr @one, null
  %absent = icmp eq ptr @weak, null
  %local = icmp eq ptr %slot, @one
  call void (...) @use(i1 %distinct, i1 %past_end, i1 %merged, i1 %null, i1 %absent, i1 %local)
  ret void
}

; A pointer that is rebuilt from its address may reach other objects than it did.
; CHECK-LABEL: @addresses(
; CHECK: @use(i64 12, i1 true, i1 %may_wrap, ptr %rebuilt)
define void @addresses(ptr %p) {
  %q = getelementptr inbounds i32, ptr %p, i64 3
  %loose = getelementptr i32, ptr %p, i64 3
  %from = ptrtoint ptr %p to i64
  %to = ptrtoint ptr %q to i64
  %distance = sub i64 %to, %from
  %below = icmp ult ptr %p, %q
  %may_wrap = icmp ult ptr %p, %loose
  %rebuilt = inttoptr i64 %from to ptr
  call void (...) @use(i64 %distance, i1 %below, i1 %may_wrap, ptr %rebuilt)
  ret void
}

; CHECK-LABEL: @null_may_be_an_object(
; CHECK: ret i1 %null
define i1 @null_may_be_an_object(ptr dereferenceable(4) %p) null_pointer_is_valid {
  store i32 0, ptr %p
  %null = icmp eq ptr %p, null
  ret i1 %null
}
