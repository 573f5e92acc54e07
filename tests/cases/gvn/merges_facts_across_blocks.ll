; The load that replaces another must hold for the users of both.
; ARGS: -S -verify-each -passes=gvn
declare void @see(i16) memory(none)
define void @f(i1 %c, ptr %p) {
entry:
  %first = load i16, ptr %p, !range !{i16 3, i16 6}
  br i1 %c, label %side, label %join
side:
  call void @see(i16 %first)
  br label %join
join:
  %second = load i16, ptr %p, !range !{i16 20, i16 25}
  call void @see(i16 %second)
  ret void
}
; CHECK: load i16, {{.*}} !range [[RANGE:![0-9]+]]
; CHECK-NOT: load
; CHECK: [[RANGE]] = !{i16 3, i16 6, i16 20, i16 25}
