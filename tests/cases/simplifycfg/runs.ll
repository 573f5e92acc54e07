; ARGS: -passes=simplifycfg
; PRINTS: 20 20 10 30 10 30 10 30 10 20
@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

; Three comparisons of one value become one switch.
define i32 @classify(i32 %x) {
entry:
  %odd = icmp eq i32 %x, 1
  br i1 %odd, label %thirty, label %next
next:
  switch i32 %x, label %twenty [ i32 0, label %ten
                                 i32 1, label %ten
                                 i32 2, label %ten
                                 i32 3, label %thirty
                                 i32 4, label %ten
                                 i32 5, label %last
                                 i32 6, label %ten ]
last:
  %seven = icmp eq i32 %x, 7
  br i1 %seven, label %twenty, label %thirty
ten:
  ret i32 10
twenty:
  ret i32 20
thirty:
  ret i32 30
}
; CHECK-LABEL: @classify(
; CHECK-NOT: icmp eq i32 %x, 7
; CHECK: ret i32

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ -2, %entry ], [ %next, %loop ]
  %class = call i32 @classify(i32 %i)
  call i32 (ptr, ...) @printf(ptr @format, i32 %class)
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, 8
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
