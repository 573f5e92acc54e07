; ARGS: -passes=inline -pass-remarks-missed=^inline
; STDERR: 'lands_on_a_number' is not inlined: it handles exceptions or garbage in another way
; STDERR: 'traced' is not inlined: it is yet to be instrumented
; STDERR: 'bounces' is not inlined: it has a guaranteed tail call
declare void @llvm.coro.resume(ptr)
declare double @root(double)
declare void @may_throw()
declare i32 @personality(...)

define void @resumes(ptr %handle) {
  call void @llvm.coro.resume(ptr %handle)
  call double @root(double 2.0), !tbaa !2
  ret void
}
; CHECK-LABEL: @catches(
; CHECK: invoke void @llvm.coro.resume(
; CHECK: invoke double @root(
; CHECK-NOT: !tbaa
; CHECK: landingpad
define void @catches(ptr %handle) personality ptr @personality {
  invoke void @resumes(ptr %handle) to label %done unwind label %pad
done:
  ret void
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
}

define tailcc void @bounces(ptr %next) {
  tail call tailcc void %next(ptr %next)
  ret void
}
define void @traced() "instrument-function-entry"="__cyg_profile_func_enter" {
  ret void
}
define void @lands_on_a_number() personality ptr @personality {
  invoke void @may_throw() to label %done unwind label %pad
done:
  ret void
pad:
  landingpad i32 catch ptr null
  ret void
}
; CHECK-LABEL: @keeps_its_calls(
; CHECK-NEXT: call tailcc void @bounces(
; CHECK-NEXT: call void @traced(
; CHECK-NEXT: call void @lands_on_a_number(
define void @keeps_its_calls(ptr %next) personality ptr @personality {
  call tailcc void @bounces(ptr %next)
  call void @traced()
  call void @lands_on_a_number()
  invoke void @may_throw() to label %done unwind label %pad
done:
  ret void
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
}

define void @protected() sspstrong {
  ret void
}
; CHECK: define void @sets_the_canary() {
; CHECK-NEXT: ret void
define void @sets_the_canary() {
  call void @protected()
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
