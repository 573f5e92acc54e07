; Two outer-loop values are updated after the inner loop, and the second uses the first.
; Right: when these updates move ahead of the inner loop they keep their order.
; Wrong: the use is placed before its definition and opt stops with a broken module.
; ARGS: -passes=loop-unroll-and-jam -pass-remarks=jam -pass-remarks-missed=jam -allow-unroll-and-jam -unroll-and-jam-count=2
; PRINTS: 3001
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @subject(i32 %a0, i32 %b0) {
entry:
  br label %row
row:
  %i = phi i32 [ 0, %entry ], [ %i.next, %row.end ]
  %mix = phi i32 [ %b0, %entry ], [ %mix.next, %row.end ]
  %gain = phi i32 [ %a0, %entry ], [ %gain.next, %row.end ]
  br label %col
col:
  %j = phi i32 [ 0, %row ], [ %j.next, %col ]
  %j.next = add nuw nsw i32 %j, 1
  %col.more = icmp ne i32 %j.next, 3
  br i1 %col.more, label %col, label %row.end
row.end:
  %gain.next = mul i32 %gain, 3
  %mix.next = xor i32 %mix, %gain.next
  %i.next = add nuw nsw i32 %i, 1
  %row.more = icmp ne i32 %i.next, 6
  br i1 %row.more, label %row, label %done
done:
  %out = phi i32 [ %mix.next, %row.end ]
  ret i32 %out
}

define i32 @main() {
  %r = call i32 @subject(i32 5, i32 11)
  %n = call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
; STDERR: in function 'subject': jammed
