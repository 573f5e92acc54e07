; The body runs 9 times for each entry, before and after. The count of a call holds for neither of its copies.
; ARGS: -passes=loop-rotate
declare void @test()
declare void @work()

; CHECK-LABEL: @guarded(
; CHECK: call void @test(){{$}}
; CHECK: br i1 {{.*}}, !prof [[GUARD:![0-9]+]]
; CHECK: call void @test(){{$}}
; CHECK: br i1 {{.*}}, !prof [[LATCH:![0-9]+]]
define void @guarded(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  call void @test(), !prof !3
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit, !prof !0
body:
  call void @work()
  %next = add i32 %i, 1
  br label %head, !llvm.loop !1
exit:
  ret void
}

; CHECK-LABEL: @always_entered(
; CHECK: br i1 {{.*}}, !prof [[ALONE:![0-9]+]]
define void @always_entered() {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, 9
  br i1 %more, label %body, label %exit, !prof !0
body:
  call void @work()
  %next = add i32 %i, 1
  br label %head
exit:
  ret void
}

; CHECK: [[GUARD]] = !{!"branch_weights", i32 999, i32 1}
; CHECK: [[LATCH]] = !{!"branch_weights", i32 8001, i32 999}
; CHECK: [[ALONE]] = !{!"branch_weights", i32 8000, i32 1000}
; CHECK: !{!"llvm.loop.estimated_trip_count", i32 9}
!0 = !{!"branch_weights", i32 9000, i32 1000}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.estimated_trip_count", i32 10}
!3 = !{!"branch_weights", i32 10000}
