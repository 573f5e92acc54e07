; RUN: opt -S -passes=irce -irce-skip-profitability-checks %s
; The new loops branch on %n at once. It may be poison where the first range check fails.
define i32 @clear(ptr %a, ptr noundef %length, ptr noundef %count) {
entry:
  %size = load i32, ptr %length, !range !0, !noundef !{}
  %n = load i32, ptr %count, !range !1
  br label %turn
turn:
  %i = phi i32 [ 0, %entry ], [ %i1, %inside ]
  %fits = icmp slt i32 %i, %size
  br i1 %fits, label %inside, label %outside
inside:
  %cell = getelementptr i32, ptr %a, i32 %i
  store i32 0, ptr %cell
  %i1 = add nsw i32 %i, 1
  %more = icmp slt i32 %i1, %n
  br i1 %more, label %turn, label %done
outside:
  ret i32 1
done:
  ret i32 0
}
!0 = !{i32 0, i32 1000}
!1 = !{i32 1, i32 1000}
