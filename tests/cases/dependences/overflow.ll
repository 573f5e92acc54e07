; Rows that seem to lie apart only because a product has wrapped.
; ARGS: -passes=print<da>
declare i1 @enough(i64) memory(none) nounwind willreturn

; The bound times four bytes is -4. The loop is left long before.
define void @far_bound(ptr %a, i64 %n) {
entry:
  %allowed = icmp ne i64 %n, 0
  br i1 %allowed, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %latch ]
  %first = mul i64 %i, 16
  %index = add i64 %first, %j
  %at = getelementptr i32, ptr %a, i64 %index
  store i32 0, ptr %at
  %leave = call i1 @enough(i64 %j)
  br i1 %leave, label %row.end, label %latch
latch:
  %j.next = add i64 %j, 1
  %more = icmp ne i64 %j.next, 9223372036854775807
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'far_bound'
; STDERR: output [

; A bound of -1 is less than a row, and is never reached.
define void @negative_bound(ptr %a, i64 %n) {
entry:
  %allowed = icmp sle i64 %n, 16
  br i1 %allowed, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %latch ]
  %first = mul i64 %i, 16
  %index = add i64 %first, %j
  %at = getelementptr i32, ptr %a, i64 %index
  store i32 0, ptr %at
  %leave = call i1 @enough(i64 %j)
  br i1 %leave, label %row.end, label %latch
latch:
  %j.next = add i64 %j, 1
  %more = icmp ne i64 %j.next, %n
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'negative_bound'
; STDERR: output [

; With 2^62 + 1 for `n`, rows are one element apart.
define void @wrapped_stride(ptr %a, i64 %n) {
entry:
  %allowed = icmp sge i64 %n, 1000
  br i1 %allowed, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %latch ]
  %first = mul i64 %i, %n
  %index = add i64 %first, %j
  %at = getelementptr i32, ptr %a, i64 %index
  store i32 0, ptr %at
  br label %latch
latch:
  %j.next = add i64 %j, 1
  %more = icmp ne i64 %j.next, 8
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'wrapped_stride'
; STDERR: output [

; With 2^62 + 1 for `n`, the load is one element ahead.
define void @wrapped_offset(ptr %a, i64 %n) {
entry:
  %allowed = icmp sge i64 %n, 1000
  br i1 %allowed, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %latch ]
  %at = getelementptr i32, ptr %a, i64 %j
  store i32 0, ptr %at
  %from = getelementptr i32, ptr %at, i64 %n
  load i32, ptr %from
  br label %latch
latch:
  %j.next = add i64 %j, 1
  %more = icmp ne i64 %j.next, 8
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'wrapped_offset'
; STDERR: flow [

; Here nothing can wrap.
define void @small_stride(ptr %a, i64 %n) {
entry:
  %allowed = icmp ult i64 %n, 1000
  br i1 %allowed, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %latch ]
  %length = add i64 %n, 8
  %first = mul i64 %i, %length
  %index = add i64 %first, %j
  %at = getelementptr i32, ptr %a, i64 %index
  store i32 0, ptr %at
  br label %latch
latch:
  %j.next = add i64 %j, 1
  %more = icmp ne i64 %j.next, 8
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add i64 %i, 1
  %again = icmp ult i64 %i.next, 8
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'small_stride'
; STDERR: none!
