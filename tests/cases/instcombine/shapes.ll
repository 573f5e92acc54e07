; ARGS: -passes=instcombine
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@format = private constant [3 x i8] c"%s\00"
declare i32 @sprintf(ptr, ptr, ...)

; CHECK-LABEL: @boolean_round_trip(
; CHECK-NEXT: icmp sge i32 %a, %b
; CHECK-NEXT: ret i1
define i1 @boolean_round_trip(i32 %a, i32 %b) {
  %less = icmp slt i32 %a, %b
  %wide = zext i1 %less to i32
  %is_zero = icmp eq i32 0, %wide
  ret i1 %is_zero
}

; The second condition may be poison where the first is false.
; CHECK-LABEL: @guarded(
; CHECK-NEXT: select i1 %first, i1 %second, i1 false
define i1 @guarded(i1 %first, i1 %second) {
  %both = select i1 %first, i1 %second, i1 false
  ret i1 %both
}

; CHECK-LABEL: @length(
; CHECK-NEXT: ret i64 %n
define i64 @length(ptr %first, i64 %n) {
  %last = getelementptr inbounds i32, ptr %first, i64 %n
  %end = ptrtoint ptr %last to i64
  %start = ptrtoint ptr %first to i64
  %bytes = sub i64 %end, %start
  %count = sdiv exact i64 %bytes, 4
  ret i64 %count
}

; CHECK-LABEL: @pair_through_phi(
; CHECK: phi i32 [ 0, %entry ], [ %x, %some ]
; CHECK-NEXT: ret i32
define i32 @pair_through_phi(i1 %has, i32 %x) {
entry:
  br i1 %has, label %some, label %join
some:
  %pair = insertvalue { i8, i32 } { i8 1, i32 poison }, i32 %x, 1
  br label %join
join:
  %option = phi { i8, i32 } [ %pair, %some ], [ zeroinitializer, %entry ]
  %value = extractvalue { i8, i32 } %option, 1
  ret i32 %value
}

; CHECK-LABEL: @negated_branch(
; CHECK: br i1 %c, label %no, label %yes, !prof ![[WEIGHTS:[0-9]+]]
define i32 @negated_branch(i1 %c) {
  %not = xor i1 %c, true
  br i1 %not, label %yes, label %no, !prof !0
yes:
  ret i32 1
no:
  ret i32 0
}

; CHECK-LABEL: @append(
; CHECK-NEXT: call i64 @strlen(ptr %from)
; CHECK: call void @llvm.memcpy
; CHECK: !{!"branch_weights", i32 1, i32 9}
define i32 @append(ptr %to, ptr %from) {
  %length = call i32 (ptr, ptr, ...) @sprintf(ptr %to, ptr @format, ptr %from)
  ret i32 %length
}
!0 = !{!"branch_weights", i32 9, i32 1}
