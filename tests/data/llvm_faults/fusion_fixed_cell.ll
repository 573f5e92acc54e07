; RUN: opt -S -passes='loop-fusion' %s
; Fusion across a fixed address.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @spread_last(ptr noalias %cell, ptr noalias %out, i64 %n) {
entry:
  br label %find
find:
  %a = phi i64 [ 0, %entry ], [ %a1, %find ]
  %sq = mul i64 %a, %a
  store i64 %sq, ptr %cell, align 8
  %a1 = add nuw nsw i64 %a, 1
  %a.go = icmp ne i64 %a1, %n
  br i1 %a.go, label %find, label %between
between:
  br label %copy
copy:
  %b = phi i64 [ 0, %between ], [ %b1, %copy ]
  %last = load i64, ptr %cell, align 8
  %to = getelementptr inbounds i64, ptr %out, i64 %b
  store i64 %last, ptr %to, align 8
  %b1 = add nuw nsw i64 %b, 1
  %b.go = icmp ne i64 %b1, %n
  br i1 %b.go, label %copy, label %done
done:
  ret void
}
