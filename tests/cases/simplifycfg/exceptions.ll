; ARGS: -passes=simplifycfg
declare i32 @__gxx_personality_v0(...)
declare i32 @__C_specific_handler(...)
declare void @throws()
declare void @never_throws() nounwind

define void @callee_does_not_unwind() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @never_throws() to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @never_throws()
  resume { ptr, i32 } %e
done:
  ret void
}
; CHECK-LABEL: @callee_does_not_unwind(
; CHECK-NEXT: entry:
; CHECK-NEXT: call void @never_throws()
; CHECK-NEXT: ret void

define void @but_may_fault() personality ptr @__C_specific_handler {
entry:
  invoke void @never_throws() to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @never_throws()
  resume { ptr, i32 } %e
done:
  ret void
}
; CHECK-LABEL: @but_may_fault(
; CHECK: invoke

define void @only_the_idle_cleanup_goes() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @throws() to label %next unwind label %idle
next:
  invoke void @throws() to label %last unwind label %busy
last:
  invoke void @throws() to label %done unwind label %catches
idle:
  %a = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %a
busy:
  %b = landingpad { ptr, i32 } cleanup
  call void @never_throws()
  resume { ptr, i32 } %b
catches:
  %c = landingpad { ptr, i32 } catch ptr null
  resume { ptr, i32 } %c
done:
  ret void
}
; CHECK-LABEL: @only_the_idle_cleanup_goes(
; CHECK: call void @throws()
; CHECK: unwind label %busy
; CHECK: unwind label %catches

define void @equal_pads() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @throws() to label %next unwind label %first
next:
  invoke void @throws() to label %done unwind label %second
first:
  %a = landingpad { ptr, i32 } catch ptr null
  br label %done
second:
  %b = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}
; CHECK-LABEL: @equal_pads(
; CHECK: landingpad
; CHECK-NOT: landingpad
; CHECK: ret void

declare void @abort() noreturn

define void @a_loop_that_is_cut_off_with_its_invoke(i1 %c) personality ptr @__gxx_personality_v0 {
entry:
  call void @abort()
  br label %loop
loop:
  invoke void @abort() to label %latch unwind label %pad
latch:
  br i1 %c, label %loop, label %done
pad:
  %e = landingpad { ptr, i32 } cleanup
  br label %loop
done:
  ret void
}
; CHECK-LABEL: @a_loop_that_is_cut_off_with_its_invoke(
; CHECK: unreachable
; CHECK-NEXT: }
