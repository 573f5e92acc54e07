; ARGS: -passes=instsimplify
declare void @use(...)

; CHECK-LABEL: @cancelling(
; CHECK: @use(i32 %a, i32 %b, i32 %a, i32 %lossy, i32 0)
define void @cancelling(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  %back = sub i32 %sum, %b
  %mixed = xor i32 %a, %b
  %unmixed = xor i32 %mixed, %a
  %scaled = mul nsw i32 %a, %b
  %exact = sdiv i32 %scaled, %b
  %lossy = udiv i32 %scaled, %b
  %not = xor i32 %sum, -1
  %none = and i32 %not, %sum
  call void (...) @use(i32 %back, i32 %unmixed, i32 %exact, i32 %lossy, i32 %none)
  ret void
}

; CHECK-LABEL: @bits_and_ranges(
; CHECK: @use(i32 %wide, i1 true, i1 false, i1 %open, i1 false)
define void @bits_and_ranges(i8 %byte, i32 range(i32 1, 5) %few) {
  %wide = zext i8 %byte to i32
  %masked = and i32 %wide, 255
  %total = add i32 %wide, %few
  %fits = icmp ult i32 %total, 260
  %even = shl i32 %wide, 1
  %is_three = icmp eq i32 %even, 3
  %open = icmp ult i32 %total, 259
  %pair = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %wide, i32 %few)
  %overflows = extractvalue { i32, i1 } %pair, 1
  call void (...) @use(i32 %masked, i1 %fits, i1 %is_three, i1 %open, i1 %overflows)
  ret void
}

; A value that may be poison cannot stand for undef, nor for an arm that hides it.
; CHECK-LABEL: @poison(
; CHECK: @use(i32 %a, i32 %kept, i32 %sure, i32 %frozen, i32 %sure, i32 %hidden)
define void @poison(i1 %c, i32 %a, i32 noundef %sure) {
  %gone = select i1 %c, i32 %a, i32 poison
  %kept = select i1 %c, i32 %a, i32 undef
  %chosen = select i1 %c, i32 %sure, i32 undef
  %frozen = freeze i32 %a
  %needless = freeze i32 %sure
  %at_top = icmp eq i32 %a, 2147483647
  %next = add nsw i32 %a, 1
  %hidden = select i1 %at_top, i32 -2147483648, i32 %next
  call void (...) @use(i32 %gone, i32 %kept, i32 %chosen, i32 %frozen, i32 %needless, i32 %hidden)
  ret void
}

; CHECK-LABEL: @floats(
; CHECK: @use(double %x, double %signed, double %x, double %self, i1 %is_number)
define void @floats(double %x) {
  %same = fadd double %x, -0.0
  %signed = fadd double %x, 0.0
  %loose = fadd nsz double %x, 0.0
  %self = fsub double %x, %x
  %is_number = fcmp oeq double %x, %x
  call void (...) @use(double %same, double %signed, double %loose, double %self, i1 %is_number)
  ret void
}

; CHECK-LABEL: @rebuilt(
; CHECK-NEXT: ret { ptr, i32 } %whole
define { ptr, i32 } @rebuilt({ ptr, i32 } %whole) {
  %first = extractvalue { ptr, i32 } %whole, 0
  %second = extractvalue { ptr, i32 } %whole, 1
  %half = insertvalue { ptr, i32 } undef, ptr %first, 0
  %again = insertvalue { ptr, i32 } %half, i32 %second, 1
  ret { ptr, i32 } %again
}
