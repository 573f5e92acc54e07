; RUN: opt -S -passes='dse' %s
; Volatile store merged away.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @arm(ptr %reg) {
  store i32 0, ptr %reg, align 4
  store volatile i8 1, ptr %reg, align 4
  ret void
}
