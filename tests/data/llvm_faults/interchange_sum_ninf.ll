; RUN: opt -S -passes='loop-interchange' -cache-line-size=64 %s
; Interchange keeps ninf on a sum.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define float @column_total(ptr noalias %in) {
entry:
  br label %cols
cols:
  %c = phi i64 [ 0, %entry ], [ %c1, %cols.end ]
  %total = phi float [ 0.0, %entry ], [ %total1, %cols.end ]
  br label %rows
rows:
  %r = phi i64 [ 0, %cols ], [ %r1, %rows ]
  %acc = phi float [ %total, %cols ], [ %acc1, %rows ]
  %src = getelementptr inbounds [3 x float], ptr %in, i64 %r, i64 %c
  %v = load float, ptr %src, align 4
  %acc1 = fadd reassoc ninf float %acc, %v
  %r1 = add nuw nsw i64 %r, 1
  %go = icmp ne i64 %r1, 3
  br i1 %go, label %rows, label %cols.end
cols.end:
  %total1 = phi float [ %acc1, %rows ]
  %c1 = add nuw nsw i64 %c, 1
  %more = icmp ne i64 %c1, 3
  br i1 %more, label %cols, label %done
done:
  %out = phi float [ %total1, %cols.end ]
  ret float %out
}
