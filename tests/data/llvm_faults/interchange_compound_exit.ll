; RUN: opt -S -passes='loop-interchange' -cache-line-size=64 %s
; Interchange of a triangle whose exit test is an and.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @lower_half(ptr noalias %grid) {
entry:
  br label %cols
cols:
  %c = phi i64 [ 1, %entry ], [ %c1, %cols.end ]
  br label %rows
rows:
  %r = phi i64 [ 0, %cols ], [ %r1, %rows ]
  %at = getelementptr inbounds [6 x i32], ptr %grid, i64 %r, i64 %c
  %v = load i32, ptr %at, align 4
  %w = xor i32 %v, 85
  store i32 %w, ptr %at, align 4
  %r1 = add nuw nsw i64 %r, 1
  %below = icmp slt i64 %r1, %c
  %inside = icmp slt i64 %r1, 40
  %go = and i1 %below, %inside
  br i1 %go, label %rows, label %cols.end
cols.end:
  %c1 = add nuw nsw i64 %c, 1
  %more = icmp slt i64 %c1, 6
  br i1 %more, label %cols, label %done
done:
  ret void
}
