; ARGS: -passes=dse
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @may_throw() memory(none)
declare ptr @choose(ptr) memory(none) nounwind willreturn
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-LABEL: @overwritten_in_parts(
; CHECK-NEXT: store i32 1
define void @overwritten_in_parts(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 false)
  store i32 1, ptr %p
  %rest = getelementptr i8, ptr %p, i64 4
  store i32 2, ptr %rest
  ret void
}

; CHECK-LABEL: @seen_by_a_handler(
; CHECK-NEXT: store i32 1
define void @seen_by_a_handler(ptr %p) {
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @read_through_a_result(
; CHECK: store i16 31
; CHECK-NOT: store
; CHECK: ret i16
define i16 @read_through_a_result() {
  %slot = alloca i16
  store i16 31, ptr %slot
  %p = call ptr @choose(ptr %slot)
  %value = load i16, ptr %p
  store i16 0, ptr %slot
  ret i16 %value
}

; The same address in the text is another one in the next iteration.
; CHECK-LABEL: @moves_on(
; CHECK-COUNT-2: store i8
define void @moves_on(ptr %p) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %again ]
  store i8 1, ptr %at
  %old = load i8, ptr %at
  %next = getelementptr i8, ptr %at, i64 1
  %more = icmp ne i8 %old, 0
  br i1 %more, label %again, label %done
again:
  store i8 2, ptr %at
  br label %loop
done:
  ret void
}
