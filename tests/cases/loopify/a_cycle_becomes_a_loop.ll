; A loop dies, and the cycle with two entries that it lay on becomes a loop with the same header. That loop is new.
; ARGS: -passes=loopify,sccp,check-loopify<strip>
define void @f(ptr %p, i1 %c) {
entry:
  br i1 true, label %first, label %second
first:
  store i8 0, ptr %p
  br i1 false, label %first, label %second, !llvm.loop !0
second:
  br i1 %c, label %first, label %done
done:
  ret void
}
; CHECK: second:
; CHECK-NOT: !llvm.loop
; STDERR: note: in function 'f': the loop at %first is new
; STDERR-NEXT: note: in function 'f': the loop with stamp 1.1 is deleted

!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 4}}
