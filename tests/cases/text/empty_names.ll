; An empty name is no name: a global, a value or a block takes the next number. A type or a comdat keeps it.
; CHECK: %"" = type { i8 }
; CHECK: $"" = comdat any
; CHECK: @0 = global %"" zeroinitializer, comdat($"")
; CHECK: @1 = global ptr @4
; CHECK: @2 = global ptr @1
; CHECK: declare void @3(i8)
; CHECK: define i8 @4(i8 %0, i8 %1) {
; CHECK-NEXT: %3 = add i8 %0, %1
; CHECK-NEXT: call void @3(i8 %3)
; CHECK-NEXT: br label %4
; CHECK: 4:
; CHECK-NEXT: ret i8 %3
%"" = type { i8 }
$"" = comdat any
@"" = global %"" zeroinitializer, comdat($"")
@1 = global ptr @4
@"" = global ptr @1

declare void @""(i8 %"")

define i8 @""(i8 %"", i8 %"") {
"":
  %"" = add i8 %0, %1
  %"" = call void @3(i8 %3)
  br label %4
"":
  ret i8 %3
}
