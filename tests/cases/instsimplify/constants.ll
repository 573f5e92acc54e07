; ARGS: -passes=instsimplify
target datalayout = "E-i64:64"
@table = constant { [4 x i8], ptr } { [4 x i8] c"\01\02\03\04", ptr @table }
@replaceable = weak constant i32 1
declare void @use(...)
declare double @sqrt(double)
declare double @exp(double)

; CHECK-LABEL: @loads(
; CHECK: @use(i16 515, ptr @table, i32 %part, i32 %other, i8 %volatile)
define void @loads() {
  %inside = getelementptr i8, ptr @table, i64 1
  %bytes = load i16, ptr %inside, align 1
  %field = getelementptr { [4 x i8], ptr }, ptr @table, i32 0, i32 1
  %pointer = load ptr, ptr %field
  %part = load i32, ptr %field
  %other = load i32, ptr @replaceable
  %volatile = load volatile i8, ptr @table
  call void (...) @use(i16 %bytes, ptr %pointer, i32 %part, i32 %other, i8 %volatile)
  ret void
}

; CHECK-LABEL: @vectors(
; CHECK-NEXT: @use(<2 x i8> <i8 3, i8 poison>, i16 258)
define void @vectors() {
  %sum = add nsw <2 x i8> <i8 1, i8 127>, <i8 2, i8 1>
  %joined = bitcast <2 x i8> <i8 1, i8 2> to i16
  call void (...) @use(<2 x i8> %sum, i16 %joined)
  ret void
}

; The second and third set `errno`.
; CHECK-LABEL: @library(
; CHECK: @use(double {{3\.0+e\+00|0x4008000000000000}}, double %domain, double %underflow, double %own)
define void @library() {
  %root = call double @sqrt(double 9.0)
  %domain = call double @sqrt(double -1.0)
  %underflow = call double @exp(double -5000.0)
  %own = call double @sqrt(double 9.0) nobuiltin
  call void (...) @use(double %root, double %domain, double %underflow, double %own)
  ret void
}

; CHECK-LABEL: @flushing(
; CHECK: ret double %tiny
define double @flushing() "denormal-fp-math"="preserve-sign" {
  %tiny = fmul double 0x0010000000000000, 0.5
  ret double %tiny
}
