; Each call that stays has a reason.
; ARGS: -passes=inline,always-inline -pass-remarks-missed=^inline
; STDERR: 'wider' is not inlined: it needs features that the caller's processor may lack
; STDERR: 'checked' is not inlined: it was compiled with other settings
; STDERR: 'jumps_back' is not inlined: it has a call that can return twice
; STDERR: 'again' is not inlined: it calls itself
; STDERR: 'replaceable' is not inlined: the linker may pick another definition
; STDERR: warning: in function 'caller': 'again' is marked `alwaysinline` and is not inlined: it calls itself
target triple = "x86_64-unknown-linux-gnu"
declare i32 @setjmp(ptr) returns_twice

define weak void @replaceable() {
  ret void
}
define void @again() alwaysinline {
  call void @again()
  ret void
}
define void @jumps_back() {
  call i32 @setjmp(ptr null)
  ret void
}
define void @checked() sanitize_address {
  ret void
}
define void @wider() "target-features"="+avx2" {
  ret void
}
define void @baseline() "target-features"="+sse,+sse2" {
  ret void
}

; CHECK-LABEL: @caller(
; CHECK-COUNT-5: call void
; CHECK-NEXT: ret void
define void @caller() {
  call void @replaceable()
  call void @again()
  call void @jumps_back()
  call void @checked()
  call void @wider()
  call void @baseline()
  ret void
}
