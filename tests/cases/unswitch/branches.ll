; ARGS: -passes=simple-loop-unswitch<nontrivial>

; CHECK-LABEL: @trivial(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %skip,
; CHECK-NOT: br i1 %skip,
define void @trivial(ptr %p, i1 %skip) {
entry:
  br label %loop
loop:
  br i1 %skip, label %done, label %body
body:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The branch may never run, so its condition is frozen. Each copy has the hints.
; CHECK-LABEL: @copied(
; CHECK: freeze i1 %which
; CHECK: store volatile i8 1
; CHECK: !llvm.loop !0
; CHECK-NOT: store
; CHECK: !llvm.loop ![[COPY:[0-9]+]]
; CHECK: ![[COPY]] = distinct !{![[COPY]], !1}
define void @copied(ptr %p, i1 %which) {
entry:
  br label %loop
loop:
  %more = load volatile i1, ptr %p
  br i1 %more, label %body, label %done
body:
  br i1 %which, label %then, label %latch
then:
  store volatile i8 1, ptr %p
  br label %latch
latch:
  br label %loop, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
