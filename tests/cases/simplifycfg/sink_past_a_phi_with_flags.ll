; The phi that is there is poison for a NaN, so the call needs one of its own.
; ARGS: -passes=simplifycfg<sink-common-insts>
; CHECK: [[PLAIN:%[a-z.0-9]+]] = phi float
; CHECK: call void @see(float [[PLAIN]])
declare void @see(float)
declare void @left()
declare void @right()
define float @subject(i1 %which, float %a, float %b) {
entry:
  br i1 %which, label %one, label %two
one:
  call void @left()
  call void @see(float %a)
  br label %join
two:
  call void @right()
  call void @see(float %b)
  br label %join
join:
  %picked = phi nnan float [ %a, %one ], [ %b, %two ]
  ret float %picked
}
