; ARGS: -passes=function-attrs
@kept = global ptr null
declare void @may_throw()
declare i32 @personality(...)

; CHECK: define i32 @reads(ptr nocapture readonly %p) nounwind willreturn nofree nosync memory(argmem: read) {
define i32 @reads(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK: define void @keeps(ptr %p, ptr nocapture readonly %q) nounwind willreturn nofree nosync memory(
define void @keeps(ptr %p, ptr %q) {
  store ptr %p, ptr @kept
  call i32 @reads(ptr %q)
  ret void
}

; Another copy may do more.
; CHECK: define linkonce_odr i32 @one_of_many(ptr %p) {
define linkonce_odr i32 @one_of_many(ptr %p) {
  ret i32 0
}

; CHECK: define void @recurses() nounwind nofree nosync memory(none) {
define void @recurses() {
  call void @recurses()
  ret void
}

; An exception of another type goes past the pad.
; CHECK: define void @catches_some() personality
define void @catches_some() personality ptr @personality {
  invoke void @may_throw() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr @kept
  br label %done
done:
  ret void
}

; The pointer goes through the stack, and is still the argument.
; CHECK: define void @through_slot(ptr %p) nounwind willreturn nofree nosync memory(write, inaccessiblemem: none) {
define void @through_slot(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %same = load ptr, ptr %slot
  store i8 0, ptr %same
  ret void
}
