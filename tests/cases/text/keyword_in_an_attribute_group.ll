; EXIT: 1
; STDERR: 4:28: error: expected `}`
declare void @f() noreturn #0
attributes #0 = { nounwind prologue }
