; With ROPI or RWPI no table can hold an address.
; ARGS: -passes=simplifycfg<switch-to-lookup>
; CHECK-NOT: switch.table
; CHECK: switch i32
target datalayout = "e-m:e-p:32:32-i64:64-n32-S64"
target triple = "thumbv7m-none-eabi"
@a = global i32 0
@b = global i32 0
@c = global i32 0
@d = global i32 0

define ptr @choose(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 0, label %zero  i32 1, label %one  i32 2, label %two  i32 3, label %three ]
zero:
  br label %done
one:
  br label %done
two:
  br label %done
three:
  br label %done
done:
  %p = phi ptr [ null, %entry ], [ @a, %zero ], [ @b, %one ], [ @c, %two ], [ @d, %three ]
  ret ptr %p
}
