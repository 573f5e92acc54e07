; The exit wants what the call gave one iteration earlier. In the copy, that is the result of the original call.
; ARGS: -passes=loop-unroll
; PRINTS: 20 30
@fmt = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)

define i32 @ten_times(i32 %i) {
  %result = mul i32 %i, 10
  ret i32 %result
}

; CHECK-LABEL: @subject(
; CHECK: = invoke
; CHECK: = invoke
define i32 @subject(i32 %count) personality ptr @__gxx_personality_v0 {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %before = phi i32 [ -1, %entry ], [ %now, %latch ]
  %now = invoke i32 @ten_times(i32 %i) to label %latch unwind label %failed
latch:
  %earlier = phi i32 [ %before, %body ]
  %next = add i32 %i, 1
  %square = mul i32 %next, %next
  %again = icmp slt i32 %square, %count
  br i1 %again, label %body, label %done, !llvm.loop !0
failed:
  %kept = phi i32 [ %before, %body ]
  %pad = landingpad { ptr, i32 } cleanup
  ret i32 %kept
done:
  ret i32 %earlier
}

define i32 @main() {
  %even = call i32 @subject(i32 16)
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %even)
  %odd = call i32 @subject(i32 25)
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %odd)
  ret i32 0
}
!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 2}}
