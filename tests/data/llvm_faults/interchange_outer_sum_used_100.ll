; RUN: opt -S -passes='loop-interchange' -cache-line-size=64 %s
; Interchange of a 100 by 100 nest whose outer sum is also stored.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @running(ptr noalias %in, ptr noalias %before) {
entry:
  br label %cols
cols:
  %c = phi i64 [ 0, %entry ], [ %c1, %cols.end ]
  %total = phi i32 [ 0, %entry ], [ %total1, %cols.end ]
  br label %rows
rows:
  %r = phi i64 [ 0, %cols ], [ %r1, %rows ]
  %acc = phi i32 [ %total, %cols ], [ %acc1, %rows ]
  %src = getelementptr inbounds [100 x i32], ptr %in, i64 %r, i64 %c
  %dst = getelementptr inbounds [100 x i32], ptr %before, i64 %r, i64 %c
  %v = load i32, ptr %src, align 4
  %acc1 = add i32 %acc, %v
  store i32 %total, ptr %dst, align 4
  %r1 = add nuw nsw i64 %r, 1
  %go = icmp ne i64 %r1, 100
  br i1 %go, label %rows, label %cols.end
cols.end:
  %total1 = phi i32 [ %acc1, %rows ]
  %c1 = add nuw nsw i64 %c, 1
  %more = icmp ne i64 %c1, 100
  br i1 %more, label %cols, label %done
done:
  %out = phi i32 [ %total1, %cols.end ]
  ret i32 %out
}
