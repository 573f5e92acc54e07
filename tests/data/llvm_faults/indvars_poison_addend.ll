; RUN: opt -S -passes='loop(indvars)' %s
; The sum becomes %count * %price, which is poison with %price even if the loop adds nothing.
define i32 @total(i32 noundef %count, i32 %price) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i1, %add ]
  %sum = phi i32 [ 0, %entry ], [ %sum1, %add ]
  %more = icmp ult i32 %i, %count
  br i1 %more, label %add, label %done
add:
  %sum1 = add i32 %sum, %price
  %i1 = add i32 %i, 1
  br label %test
done:
  ret i32 %sum
}
