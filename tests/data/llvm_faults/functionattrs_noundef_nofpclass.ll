; RUN: opt -S -passes='function-attrs' %s
; Noundef inferred beside nofpclass.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define nofpclass(inf) float @twice(float noundef %x) {
  %y = fmul float %x, 2.0
  ret float %y
}
