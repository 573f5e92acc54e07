; Seven rows, a count known only at run time, are jammed by four, leaving three for the remainder loop.
; Right: every row is summed once and the value leaving the nest is that of the last row.
; Wrong: a left-over row is lost or repeated, or the exit value comes from the jammed loop.
; ARGS: -passes=loop-unroll-and-jam -pass-remarks=jam -pass-remarks-missed=jam -allow-unroll-and-jam -unroll-and-jam-count=4
; PRINTS: 62224
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

@sums = global [8 x i32] zeroinitializer, align 4

define i32 @subject(i32 %rows) {
entry:
  br label %row
row:
  %i = phi i32 [ 0, %entry ], [ %i.next, %row.end ]
  br label %col
col:
  %j = phi i32 [ 0, %row ], [ %j.next, %col ]
  %acc = phi i32 [ 2, %row ], [ %acc.next, %col ]
  %term = mul i32 %i, %j
  %acc.next = add i32 %acc, %term
  %j.next = add nuw nsw i32 %j, 1
  %col.more = icmp ne i32 %j.next, 5
  br i1 %col.more, label %col, label %row.end
row.end:
  %total = phi i32 [ %acc.next, %col ]
  %to = getelementptr inbounds i32, ptr @sums, i32 %i
  store i32 %total, ptr %to, align 4
  %i.next = add nuw nsw i32 %i, 1
  %row.more = icmp ne i32 %i.next, %rows
  br i1 %row.more, label %row, label %done
done:
  %last = phi i32 [ %total, %row.end ]
  %all = load <8 x i32>, ptr @sums, align 4
  %sum = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %all)
  %high = mul i32 %last, 1000
  %out = add i32 %high, %sum
  ret i32 %out
}

declare i32 @llvm.vector.reduce.add.v8i32(<8 x i32>)

define i32 @main() {
  %r = call i32 @subject(i32 7)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
; STDERR: in function 'subject': jammed
