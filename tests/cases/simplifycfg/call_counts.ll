; A call that stands for two runs more often than either did.
; ARGS: -passes=simplifycfg<hoist-common-insts>
declare void @both()
declare void @left()

; CHECK: call void @both(){{$}}
; CHECK: call void @left(), !prof
define void @hoisted(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @both(), !prof !0
  call void @left(), !prof !0
  ret void
b:
  call void @both(), !prof !0
  ret void
}

!0 = !{!"branch_weights", i32 50}
