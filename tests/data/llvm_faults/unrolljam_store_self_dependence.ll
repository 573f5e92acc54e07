; RUN: opt -S -passes='loop(loop-unroll-and-jam)' -allow-unroll-and-jam -unroll-and-jam-count=2 %s
; One store writes cell i+j, so a later row overwrites what an earlier row wrote at a larger j.
; Right: the nest is not jammed, and the last row to reach a cell wins.
; Wrong: the store is never checked against itself, the earlier row wins and another digest is printed.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

@grid = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8], align 16

define void @subject(ptr %m) {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %col
col:
  %j = phi i64 [ 0, %row ], [ %j.next, %col ]
  %diag = add nuw nsw i64 %i, %j
  %to = getelementptr inbounds i32, ptr %m, i64 %diag
  %mark = trunc i64 %i to i32
  store i32 %mark, ptr %to, align 4
  %j.next = add nuw nsw i64 %j, 1
  %col.more = icmp ne i64 %j.next, 3
  br i1 %col.more, label %col, label %row.end
row.end:
  %i.next = add nuw nsw i64 %i, 1
  %row.more = icmp ne i64 %i.next, 4
  br i1 %row.more, label %row, label %done
done:
  ret void
}

define i32 @digest() {
entry:
  br label %next
next:
  %k = phi i64 [ 0, %entry ], [ %k.next, %next ]
  %h = phi i32 [ 0, %entry ], [ %h.next, %next ]
  %at = getelementptr inbounds i32, ptr @grid, i64 %k
  %v = load i32, ptr %at, align 4
  %m = mul i32 %h, 7
  %s = add i32 %m, %v
  %h.next = urem i32 %s, 100003
  %k.next = add nuw nsw i64 %k, 1
  %more = icmp ult i64 %k.next, 8
  br i1 %more, label %next, label %done
done:
  ret i32 %h.next
}

define i32 @main() {
  call void @subject(ptr @grid)
  %r = call i32 @digest()
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
