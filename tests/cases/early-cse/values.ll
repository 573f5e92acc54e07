; ARGS: -passes=early-cse
declare void @use(...)
declare i32 @pure(i32) memory(none)
declare i32 @together(i32) memory(none) convergent

; CHECK-LABEL: @commuted_and_swapped(
; CHECK-NEXT: %sum = add i32 %a, %b
; CHECK-NEXT: %less = icmp slt i32 %a, %b
; CHECK-NEXT: %down = sub i32 %a, %b
; CHECK-NEXT: %up = sub i32 %b, %a
; CHECK-NEXT: @use(i32 %sum, i32 %sum, i1 %less, i1 %less, i32 %down, i32 %up)
define void @commuted_and_swapped(i32 %a, i32 %b) {
  %sum = add nsw i32 %a, %b
  %again = add nuw i32 %b, %a
  %less = icmp slt i32 %a, %b
  %more = icmp sgt i32 %b, %a
  %down = sub i32 %a, %b
  %up = sub i32 %b, %a
  call void (...) @use(i32 %sum, i32 %again, i1 %less, i1 %more, i32 %down, i32 %up)
  ret void
}

; CHECK-LABEL: @selects(
; CHECK: @use(i32 %first, i32 %first, i32 %least, i32 %least, i32 %greatest)
define void @selects(i32 %a, i32 %b, i32 %x, i32 %y) {
  %less = icmp slt i32 %a, %b
  %not_less = icmp sge i32 %a, %b
  %more = icmp sgt i32 %a, %b
  %first = select i1 %less, i32 %x, i32 %y
  %second = select i1 %not_less, i32 %y, i32 %x
  %least = select i1 %less, i32 %a, i32 %b
  %smallest = select i1 %more, i32 %b, i32 %a
  %greatest = select i1 %more, i32 %a, i32 %b
  call void (...) @use(i32 %first, i32 %second, i32 %least, i32 %smallest, i32 %greatest)
  ret void
}

; The first condition is poison for operands of different signs.
; CHECK-LABEL: @select_on_flagged_compare(
; CHECK: @use(i32 %first, i32 %second)
define void @select_on_flagged_compare(i32 %a, i32 %b, i32 %x, i32 %y) {
  %less = icmp samesign ult i32 %a, %b
  %not_less = icmp uge i32 %a, %b
  %first = select i1 %less, i32 %x, i32 %y
  %second = select i1 %not_less, i32 %y, i32 %x
  call void (...) @use(i32 %first, i32 %second)
  ret void
}

; The third address leaves the object on its way.
; CHECK-LABEL: @equal_offsets(
; CHECK-NEXT: %field = getelementptr { i32, i32 }
; CHECK: @use(ptr %field, ptr %field, ptr %detour)
define void @equal_offsets(ptr %p) {
  %field = getelementptr inbounds { i32, i32 }, ptr %p, i32 0, i32 1
  %bytes = getelementptr i8, ptr %p, i64 4
  %detour = getelementptr inbounds [8 x i32], ptr %p, i64 1, i64 -7
  call void (...) @use(ptr %field, ptr %bytes, ptr %detour)
  ret void
}

; CHECK-LABEL: @only_from_above(
; CHECK: %left = mul
; CHECK: %right = mul
define i32 @only_from_above(i1 %c, i32 %a) {
  br i1 %c, label %yes, label %no
yes:
  %left = mul i32 %a, %a
  ret i32 %left
no:
  %right = mul i32 %a, %a
  ret i32 %right
}

; CHECK-LABEL: @calls(
; CHECK: @use(i32 %p1, i32 %p1, i32 %t1, i32 %t1, i32 %t3)
define void @calls(i1 %c, i32 %a) {
  %p1 = call i32 @pure(i32 %a)
  %t1 = call i32 @together(i32 %a)
  %t2 = call i32 @together(i32 %a)
  br i1 %c, label %some, label %done
some:
  %p2 = call i32 @pure(i32 %a)
  %t3 = call i32 @together(i32 %a)
  call void (...) @use(i32 %p1, i32 %p2, i32 %t1, i32 %t2, i32 %t3)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @constrained(
; CHECK: @use(double %a1, double %a1, double %b1, double %b2)
define void @constrained(double %x) strictfp {
  %a1 = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %a2 = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %b1 = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %b2 = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  call void (...) @use(double %a1, double %a2, double %b1, double %b2) strictfp
  ret void
}
