; Old pointer types become `ptr`, in metadata too. Numbered blocks keep their addresses when numbers shift.
; ARGS: -passes=dce
%pair = type { i8*, %pair addrspace(1)*, void (i32)* }
@table = constant [1 x i8*] [i8* blockaddress(@f, %3)]
define void @f(i32** %0) "kept"="as is" {
  %2 = load i32*, i32** %0
  indirectbr i8* blockaddress(@f, %3), [label %3]
3:
  ret void, !my.kind !0
}
!0 = !{[1 x i8*]* @table}
; CHECK: %pair = type { ptr, ptr addrspace(1), ptr }
; CHECK: [ptr blockaddress(@f, %2)]
; CHECK: define void @f(ptr %0) "kept"="as is" {
; CHECK-NEXT: indirectbr ptr blockaddress(@f, %2), [label %2]
; CHECK: ret void, !my.kind !0
; CHECK: !0 = !{ptr @table}
