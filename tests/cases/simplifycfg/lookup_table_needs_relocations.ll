; ARGS: -passes=simplifycfg<switch-to-lookup>
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
; No object file can hold these entries.
; CHECK-NOT: switch.table
; CHECK: switch i32
@a = external global i8
@b = external global i8

define i64 @differences(i32 %which) {
entry:
  switch i32 %which, label %done [ i32 0, label %zero
                                   i32 1, label %one
                                   i32 2, label %two
                                   i32 3, label %three ]
zero:
  br label %done
one:
  br label %done
two:
  br label %done
three:
  br label %done
done:
  %entry.value = phi i64 [ 0, %entry ], [ sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64)), %zero ], [ 7, %one ], [ 3, %two ], [ 90, %three ]
  ret i64 %entry.value
}
