; ARGS: -passes=print<scalar-evolution> -disable-output
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

; STDERR-LABEL: 'flattened'
; STDERR: %at = getelementptr
; STDERR-NEXT: --> {{[{][{]}}%a,+,(8 * (sext i32 %m to i64))}{{.*}}<%rows>,+,8}{{.*}}<%columns>
; STDERR: %apart = sub
; STDERR-NEXT: --> 8 U: [8,8]
define void @flattened(ptr %a, i32 %n, i32 %m) {
entry:
  br label %rows
rows:
  %i = phi i32 [ 0, %entry ], [ %i.next, %row.end ]
  br label %columns
columns:
  %j = phi i32 [ 0, %rows ], [ %j.next, %columns ]
  %row = mul nsw i32 %i, %m
  %index = add nsw i32 %row, %j
  %wide = sext i32 %index to i64
  %at = getelementptr double, ptr %a, i64 %wide
  %j.next = add nsw i32 %j, 1
  %neighbour = add nsw i32 %j.next, %row
  %beside = getelementptr double, ptr %a, i32 %neighbour
  %low = ptrtoint ptr %at to i64
  %high = ptrtoint ptr %beside to i64
  %apart = sub i64 %high, %low
  %more = icmp slt i32 %j.next, %m
  br i1 %more, label %columns, label %row.end
row.end:
  %i.next = add nsw i32 %i, 1
  %again = icmp slt i32 %i.next, %n
  br i1 %again, label %rows, label %done
done:
  ret void
}

; Nothing tests %promised, so its `nsw` says nothing of %i.
; STDERR-LABEL: 'flag_does_not_leak'
; STDERR: %wide = sext
; STDERR: --> (sext i32 {%a,+,3}<%loop> to i64)
define void @flag_does_not_leak(i32 %a, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %a, %entry ], [ %next, %loop ]
  %promised = phi i32 [ %a, %entry ], [ %promised.next, %loop ]
  %promised.next = add nsw i32 %promised, 3
  %wide = sext i32 %i to i64
  %next = add i32 %i, 3
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; STDERR-LABEL: 'triangle'
; STDERR: --> {0,+,{0,+,1}{{.*}} Exits: 36
define void @triangle() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %total = add i32 %sum, %i
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret void
}
