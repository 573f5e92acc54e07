; ARGS: -passes=sroa,instsimplify
target datalayout = "E-i64:64"
define i8 @first_byte() {
  %a = alloca i32
  store i32 u0x01020304, ptr %a
  %b = load i8, ptr %a
  ret i8 %b
}
; CHECK: ret i8 1
