; ARGS: -passes=loop(indvars,loop-deletion) -verify-each -S
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
declare void @use(ptr)
declare i32 @__CxxFrameHandler3(...)

; CHECK-LABEL: @sum_through_three_loops(
; CHECK-NOT: br i1
; CHECK: ret i32 6000000
define i32 @sum_through_three_loops() {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %outer.latch ]
  %a = phi i32 [ 0, %entry ], [ %sum, %outer.latch ]
  br label %middle
middle:
  %j = phi i32 [ 0, %outer ], [ %j.next, %middle.latch ]
  %b = phi i32 [ %a, %outer ], [ %sum, %middle.latch ]
  br label %inner
inner:
  %k = phi i32 [ 0, %middle ], [ %k.next, %inner ]
  %c = phi i32 [ %b, %middle ], [ %sum, %inner ]
  %sum = add nsw i32 %c, 1
  %k.next = add nsw i32 %k, 1
  %k.more = icmp slt i32 %k.next, 100
  br i1 %k.more, label %inner, label %middle.latch
middle.latch:
  %j.next = add nsw i32 %j, 1
  %j.more = icmp slt i32 %j.next, 200
  br i1 %j.more, label %middle, label %outer.latch
outer.latch:
  %i.next = add nsw i32 %i, 1
  %i.more = icmp slt i32 %i.next, 300
  br i1 %i.more, label %outer, label %done
done:
  ret i32 %sum
}

; %moved has the address of %cursor, but points into the object of %p.
; CHECK-LABEL: @same_address_in_another_object(
; CHECK-NOT: getelementptr i8, ptr %cursor, i64 10
; CHECK: getelementptr i8, ptr %p
; CHECK-NOT: getelementptr i8, ptr %cursor, i64 10
; CHECK: ret void
define void @same_address_in_another_object(ptr noundef %p, ptr noundef %q, ptr noundef %end) {
entry:
  %from = ptrtoint ptr %p to i64
  br label %outer
outer:
  %cursor = phi ptr [ %q, %entry ], [ %cursor.next, %latch ]
  %to = ptrtoint ptr %cursor to i64
  %distance = sub i64 %to, %from
  %moved = getelementptr i8, ptr %p, i64 %distance
  br label %inner
inner:
  %k = phi i64 [ 0, %outer ], [ %k.next, %inner ]
  %k.next = add i64 %k, 1
  %last = getelementptr i8, ptr %moved, i64 %k.next
  %k.more = icmp ult i64 %k.next, 10
  br i1 %k.more, label %inner, label %latch
latch:
  call void @use(ptr %last)
  %cursor.next = getelementptr i8, ptr %cursor, i64 1
  %more = icmp ne ptr %cursor.next, %end
  br i1 %more, label %outer, label %done
done:
  ret void
}

; CHECK-LABEL: @pad_uses_the_value(
; CHECK: [[KEPT:%[a-z.]+]] = phi i32 [ %same,
; CHECK-NEXT: cleanuppad within none [i32 [[KEPT]]]
define void @pad_uses_the_value(i64 %n) personality ptr @__CxxFrameHandler3 {
entry:
  br label %loop
loop:
  %wide = trunc i64 %n to i32
  %same = add i32 %wide, 0
  invoke void @use(ptr null) to label %loop unwind label %pad
pad:
  %token = cleanuppad within none [i32 %same]
  cleanupret from %token unwind to caller
}
