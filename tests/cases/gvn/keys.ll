; ARGS: -passes=gvn -verify-each -S
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @use(...)

; The first offset wraps round to 4, which makes it poison.
; CHECK-LABEL: @offset_wraps(
; CHECK: @use(ptr %far, ptr %near, ptr %near)
define void @offset_wraps(ptr %p) {
  %far = getelementptr inbounds i32, ptr %p, i64 4611686018427387905
  %near = getelementptr inbounds i8, ptr %p, i64 4
  %same = getelementptr inbounds i32, ptr %p, i64 1
  call void (...) @use(ptr %far, ptr %near, ptr %same)
  ret void
}

; CHECK-LABEL: @select_turned_round(
; CHECK: @use(i32 %first, i32 %first, i32 %other)
define void @select_turned_round(i32 %x, i32 %y, i32 %a, i32 %b) {
  %less = icmp slt i32 %x, %y
  %first = select i1 %less, i32 %a, i32 %b
  %not_less = icmp sle i32 %y, %x
  %second = select i1 %not_less, i32 %b, i32 %a
  %other = select i1 %not_less, i32 %a, i32 %b
  call void (...) @use(i32 %first, i32 %second, i32 %other)
  ret void
}
