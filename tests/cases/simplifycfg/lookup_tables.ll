; ARGS: -passes=simplifycfg<switch-to-lookup>
; PRINTS: 9 9 9 10 10 10 20 77 77 30 30 30 40 9 9 9 40 40 9 9 9
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@format = private constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

; CHECK-LABEL: @line(
; CHECK: mul i32 {{.*}}, 10
define i32 @line(i32 %x) {
entry:
  switch i32 %x, label %join [ i32 -1, label %a  i32 0, label %b  i32 1, label %c  i32 2, label %d ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
d:
  br label %join
join:
  %result = phi i32 [ 9, %entry ], [ 10, %a ], [ 20, %b ], [ 30, %c ], [ 40, %d ]
  ret i32 %result
}

; CHECK-LABEL: @bits(
; CHECK: lshr i64
define i8 @bits(i32 %x) {
entry:
  switch i32 %x, label %join [ i32 -1, label %a  i32 0, label %b  i32 1, label %c  i32 3, label %d ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
d:
  br label %join
join:
  %result = phi i8 [ 9, %entry ], [ 10, %a ], [ 77, %b ], [ 30, %c ], [ 40, %d ]
  ret i8 %result
}

; CHECK-LABEL: @table(
; CHECK: load i32
; CHECK: constant [5 x i32] [i32 10, i32 77, i32 30, i32 9, i32 40]
define i32 @table(i32 %x) {
entry:
  switch i32 %x, label %join [ i32 -1, label %a  i32 0, label %b  i32 1, label %c  i32 3, label %d ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
d:
  br label %join
join:
  %result = phi i32 [ 9, %entry ], [ 10, %a ], [ 77, %b ], [ 30, %c ], [ 40, %d ]
  ret i32 %result
}

define i32 @main() {
entry:
  br label %loop
loop:
  %x = phi i32 [ -2, %entry ], [ %next, %loop ]
  %first = call i32 @line(i32 %x)
  %narrow = call i8 @bits(i32 %x)
  %second = zext i8 %narrow to i32
  %third = call i32 @table(i32 %x)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second, i32 %third)
  %next = add i32 %x, 1
  %more = icmp slt i32 %next, 5
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
