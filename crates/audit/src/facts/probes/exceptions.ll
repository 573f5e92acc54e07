; Loops around calls that may unwind. Every opt from 16 on must read this.

declare i32 @__gcc_personality_v0(...)

; A loop that is never entered ends in an invoke whose landing pad is its only exit.
define void @tick() {
  ret void
}
define i32 @dead_invoke() personality ptr @__gcc_personality_v0 {
entry:
  br i1 true, label %done, label %start
start:
  br label %pump
pump:
  invoke void @tick() to label %pump unwind label %caught
caught:
  %pad = landingpad { ptr, i32 } cleanup
  ret i32 -1
done:
  ret i32 73
}
