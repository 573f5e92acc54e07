; ARGS: -passes=loop-idiom,loop-deletion
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; CHECK-LABEL: @fill(
; CHECK: @llvm.memset.p0.i64(ptr align 4 {{.*}}, i8 -1,
; CHECK-NOT: store
define void @fill(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 -1, ptr %to, align 4
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @copy(
; CHECK: @llvm.memcpy
; CHECK-NOT: store
define void @copy(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  %value = load i32, ptr %from, align 4
  store i32 %value, ptr %to, align 4
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @may_overlap(
; CHECK-NOT: call
; CHECK: store
define void @may_overlap(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  %value = load i32, ptr %from, align 4
  store i32 %value, ptr %to, align 4
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @has_request(
; CHECK-NOT: call
; CHECK: !llvm.loop
define void @has_request(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 0, ptr %to, align 4
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
