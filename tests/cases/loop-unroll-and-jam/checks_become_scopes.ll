; out[j] += in[j] * i, with out[j] also stored to copy[j]. The check shows each store to be apart from the other pointers.
; Right: the lanes say so, and only of different pointers. The old nest, which runs when they overlap, says nothing.
; Wrong: a lane's load of out[j] is said to be apart from the store to it, or a scope reaches the old nest.
; ARGS: -passes=loop-unroll-and-jam
; PRINTS: 16 32 16 720 1440 720
; CHECK: noalias.scope.decl(metadata [[OUT:![0-9]+]])
; CHECK-NEXT: noalias.scope.decl(metadata [[COPY:![0-9]+]])
; CHECK: load i32, ptr {{%[0-9]+}}, align 4, !noalias [[BOTH:![0-9]+]]{{$}}
; CHECK: load i32, ptr {{%[0-9]+}}, align 4, !noalias [[COPY]]{{$}}
; CHECK: store i32 {{.*}}, !alias.scope [[OUT]], !noalias [[COPY]]{{$}}
; CHECK: store i32 {{.*}}, !alias.scope [[COPY]], !noalias [[OUT]]{{$}}
; CHECK: {{^}}row:
; CHECK-NOT: alias
; CHECK: define i32 @main
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [10 x i8] c"%d %d %d\0A\00"
@a = global [2 x i32] [i32 1, i32 2]
@b = global [2 x i32] [i32 1, i32 2]
@c = global [2 x i32] zeroinitializer
declare i32 @printf(ptr, ...)

define void @subject(ptr %in, ptr %out, ptr %copy, i32 %rows) noinline {
entry:
  br label %row
row:
  %i = phi i32 [ 1, %entry ], [ %i.next, %row.end ]
  br label %col
col:
  %j = phi i64 [ 0, %row ], [ %j.next, %col ]
  %from = getelementptr inbounds i32, ptr %in, i64 %j
  %to = getelementptr inbounds i32, ptr %out, i64 %j
  %also = getelementptr inbounds i32, ptr %copy, i64 %j
  %x = load i32, ptr %from
  %old = load i32, ptr %to
  %term = mul i32 %x, %i
  %sum = add i32 %old, %term
  store i32 %sum, ptr %to
  store i32 %sum, ptr %also
  %j.next = add nuw nsw i64 %j, 1
  %col.more = icmp ne i64 %j.next, 2
  br i1 %col.more, label %col, label %row.end
row.end:
  %i.next = add nuw nsw i32 %i, 1
  %row.more = icmp ne i32 %i, %rows
  br i1 %row.more, label %row, label %exit, !llvm.loop !0
exit:
  %first = load i32, ptr %out
  %second = load i32, ptr %to
  %copied = load i32, ptr %copy
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %first, i32 %second, i32 %copied)
  ret void
}

define i32 @main() {
  call void @subject(ptr @a, ptr @b, ptr @c, i32 5)
  call void @subject(ptr @a, ptr @a, ptr @c, i32 5)
  ret i32 0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll_and_jam.count", i32 2}
