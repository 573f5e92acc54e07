; ARGS: -passes=early-cse
declare void @use(...)

; CHECK-LABEL: @branch(
; CHECK: yes:
; CHECK-NEXT: @use(i1 true, i1 true, i1 false)
; CHECK: no:
; CHECK-NEXT: @use(i1 false, i1 %c)
; CHECK: join:
; CHECK-NEXT: @use(i1 %both)
define void @branch(i32 %a, i1 %c) {
  %small = icmp ult i32 %a, 10
  %both = select i1 %small, i1 %c, i1 false
  br i1 %both, label %yes, label %no
yes:
  %same = icmp ugt i32 10, %a
  %opposite = icmp uge i32 %a, 10
  call void (...) @use(i1 %c, i1 %same, i1 %opposite)
  br label %join
no:
  call void (...) @use(i1 %both, i1 %c)
  br label %join
join:
  call void (...) @use(i1 %both)
  ret void
}

; CHECK-LABEL: @assumption(
; CHECK-NEXT: @use(i1 %c)
; CHECK-NEXT: @llvm.assume(i1 %c)
; CHECK-NEXT: @use(i1 true)
define void @assumption(i1 %c) {
  call void (...) @use(i1 %c)
  call void @llvm.assume(i1 %c)
  call void @llvm.assume(i1 %c)
  call void (...) @use(i1 %c)
  ret void
}

; CHECK-LABEL: @both_ways_to_one_block(
; CHECK: ret i1 %c
define i1 @both_ways_to_one_block(i1 %c) {
  br i1 %c, label %next, label %next
next:
  ret i1 %c
}
