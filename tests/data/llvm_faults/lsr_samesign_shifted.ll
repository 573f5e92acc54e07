; RUN: opt -S -passes='loop(loop-reduce)' %s
; `%i != %wanted` becomes `%wanted - %i != 0` and keeps samesign, which a negative difference breaks.
target datalayout = "e-i64:64-n8:16:32:64"

define void @flag_others(ptr noundef %flags, i32 noundef %wanted) {
entry:
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %i1, %turn ]
  %is.other = icmp samesign ne i32 %i, %wanted
  %flag = zext i1 %is.other to i8
  store i8 %flag, ptr %flags
  %i1 = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %i1, 8
  br i1 %more, label %turn, label %done
done:
  ret void
}
