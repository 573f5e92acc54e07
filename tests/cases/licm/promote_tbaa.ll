; The loop updates a local cell as a "length" only when asked; here it never does, and the cell is a "counter".
; Right: the load that scalar promotion adds before the loop has no !tbaa.
; Wrong: that load always runs with the "length" tag, after a "counter" store (UB).
; ARGS: -S -verify-each -passes=loop-mssa(licm)
; PRINTS: 27
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @subject(i32 %rounds, i32 %when) {
entry:
  %cell = alloca i32, align 4
  store i32 27, ptr %cell, align 4, !tbaa !3
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %hit = icmp eq i32 %i, %when
  br i1 %hit, label %bump, label %latch
bump:
  %old = load i32, ptr %cell, align 4, !tbaa !4
  %new = add i32 %old, 5
  store i32 %new, ptr %cell, align 4, !tbaa !4
  br label %latch
latch:
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i.next, %rounds
  br i1 %more, label %head, label %done
done:
  %out = load i32, ptr %cell, align 4, !tbaa !3
  ret i32 %out
}

define i32 @main() {
  %r = call i32 @subject(i32 3, i32 9)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}

!0 = !{!"facts root"}
!1 = !{!"counter", !0, i64 0}
!2 = !{!"length", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
; CHECK: %cell.promoted = load i32, ptr %cell, align 4{{$}}
; CHECK: done:
; CHECK: store i32 {{.*}}, ptr %cell, align 4{{$}}
