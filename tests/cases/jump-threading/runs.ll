; ARGS: -passes=jump-threading
; PRINTS: 1 2 4 105 107 108 120
@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

; The sum is computed both in %join and in its copy, so its users need a phi.
define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %total = phi i32 [ 0, %entry ], [ %new, %latch ]
  %odd = trunc i32 %i to i1
  br i1 %odd, label %join, label %even
even:
  %half = lshr i32 %i, 1
  %first = icmp eq i32 %half, 0
  br label %join
join:
  %plain = phi i1 [ true, %loop ], [ %first, %even ]
  %sum = add i32 %total, 1
  br i1 %plain, label %check, label %extra
check:
  %third = icmp eq i32 %i, 3
  %bonus = select i1 %third, i32 100, i32 0
  %with.bonus = add i32 %sum, %bonus
  br label %latch
extra:
  %last = icmp eq i32 %i, 6
  %step = select i1 %last, i32 11, i32 1
  %with.step = add i32 %sum, %step
  br label %latch
latch:
  %new = phi i32 [ %with.bonus, %check ], [ %with.step, %extra ]
  call i32 (ptr, ...) @printf(ptr @format, i32 %new)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 7
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
; CHECK: check:
; CHECK-NEXT: phi i32
