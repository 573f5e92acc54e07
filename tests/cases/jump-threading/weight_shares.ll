; The edges that skip a branch take their share of its weights with them.
; ARGS: -passes=jump-threading
declare i1 @test()
declare void @work(i32)

; A quarter of the entries is threaded, so the odds fall from 3:1 to 2:1.
; CHECK-LABEL: @one_branch(
; CHECK: br i1 %{{.*}}, label %yes, label %no, !prof [[REST:![0-9]+]]
define void @one_branch(i1 %c) {
entry:
  br i1 %c, label %join, label %ask, !prof !0
ask:
  %answer = call i1 @test()
  br label %join
join:
  %either = phi i1 [true, %entry], [%answer, %ask]
  br i1 %either, label %yes, label %no, !prof !1
yes:
  call void @work(i32 1)
  ret void
no:
  call void @work(i32 2)
  ret void
}

; CHECK-LABEL: @unknown_share(
; CHECK: label %yes, label %no{{$}}
define void @unknown_share(i1 %c) {
entry:
  br i1 %c, label %join, label %ask
ask:
  %answer = call i1 @test()
  br label %join
join:
  %either = phi i1 [true, %entry], [%answer, %ask]
  br i1 %either, label %yes, label %no, !prof !1
yes:
  call void @work(i32 1)
  ret void
no:
  call void @work(i32 2)
  ret void
}

; CHECK: [[REST]] = !{!"branch_weights", i32 80, i32 40}
!0 = !{!"branch_weights", i32 1, i32 3}
!1 = !{!"branch_weights", i32 30, i32 10}
