; RUN: opt -S -passes='loop(loop-idiom)' -mtriple=x86_64-linux-gnu -mattr=+lzcnt %s
; The count of active bits does not fit in a signed i2. The call, which may end the program, is told of a zero too early.
declare void @report(i1)

define i2 @bits_needed(i2 noundef %value, i2 noundef %first) mustprogress {
entry:
  br label %turn
turn:
  %bits = phi i2 [ %first, %entry ], [ %bits1, %turn ]
  %rest = ashr i2 %value, %bits
  %is.spent = icmp eq i2 %rest, 0
  %bits1 = add i2 %bits, 1
  call void @report(i1 %is.spent)
  br i1 %is.spent, label %done, label %turn
done:
  ret i2 %bits
}
