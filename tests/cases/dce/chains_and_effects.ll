; A dead chain goes. What has an effect stays, used or not.
; ARGS: -passes=dce
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @may_spin(i32) memory(none) nounwind

define void @f(i32 %x, ptr %p) {
  %a = add i32 %x, 1
  %b = call i32 @pure(i32 %a)
  %c = call i32 @may_spin(i32 %x)
  %d = load volatile i32, ptr %p
  %e = load atomic i32, ptr %p acquire, align 4
  %g = load i32, ptr %p
  ret void
}
; CHECK-LABEL: define void @f(
; CHECK-NEXT: %c = call
; CHECK-NEXT: %d = load volatile
; CHECK-NEXT: %e = load atomic
; CHECK-NEXT: ret void
