; RUN: opt -S -passes='licm' %s
; Licm keeps samesign.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @climb(i32 %from) {
entry:
  br label %step
step:
  %h = phi i32 [ %from, %entry ], [ %h1, %step ]
  %eye = add nsw i32 %h, 7
  %low = icmp samesign slt i32 %eye, 60
  %h1 = add nsw i32 %h, 2
  br i1 %low, label %step, label %done
done:
  ret i32 %h1
}
