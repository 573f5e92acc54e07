; ARGS: -passes=print<da>
define void @flattened(ptr %a, ptr %b, i64 %m) {
entry:
  %positive = icmp sgt i64 %m, 0
  br i1 %positive, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %column ]
  %first = mul nsw i64 %i, %m
  %index = add nsw i64 %first, %j
  %at = getelementptr inbounds i32, ptr %a, i64 %index
  store i32 0, ptr %at
  %above = sub nsw i64 %index, %m
  %from = getelementptr inbounds i32, ptr %a, i64 %above
  load i32, ptr %from
  %j.next = add nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %m
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, 100
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'flattened'
; STDERR: none!
; STDERR: flow [1 0]!

define void @store_against_itself(ptr %a, ptr %b, i64 %m) {
entry:
  %positive = icmp sgt i64 %m, 0
  br i1 %positive, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %column ]
  %index = add nsw i64 %i, %j
  %at = getelementptr inbounds i32, ptr %a, i64 %index
  store i32 0, ptr %at
  %j.next = add nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %m
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, 100
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'store_against_itself'
; STDERR: output [<> <>]!

define void @widths(ptr %a, ptr %b, i64 %m) {
entry:
  %positive = icmp sgt i64 %m, 0
  br i1 %positive, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %column ]
  %at = getelementptr inbounds i64, ptr %a, i64 %j
  %high = getelementptr inbounds i8, ptr %at, i64 4
  store i32 0, ptr %high
  load i32, ptr %at
  load i64, ptr %at
  %j.next = add nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %m
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, 100
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'widths'
; STDERR: output [<> 0]!
; STDERR: none!
; STDERR: flow [* 0]!

define void @indirect(ptr %a, ptr %b, i64 %m) {
entry:
  %positive = icmp sgt i64 %m, 0
  br i1 %positive, label %row, label %done
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %column ]
  %index = load i64, ptr %b
  %at = getelementptr inbounds i32, ptr %a, i64 %index
  store i32 0, ptr %at
  %j.next = add nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %m
  br i1 %more, label %column, label %row.end
row.end:
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, 100
  br i1 %again, label %row, label %done
done:
  ret void
}
; STDERR-LABEL: 'indirect'
; STDERR-COUNT-2: confused!
