; EXIT: 1
; STDERR: 4:28: error: expected an attribute
declare void @f() noreturn #0
attributes #0 = { nounwind prologue }
