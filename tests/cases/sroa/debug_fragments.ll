; ARGS: -passes=sroa
define i32 @f(i32 %x, i32 %y) !dbg !3 {
  %v = alloca { i32, i32 }
    #dbg_declare(ptr %v, !4, !DIExpression(), !5)
  %second = getelementptr i8, ptr %v, i64 4
  store i32 %x, ptr %v
  store i32 %y, ptr %second
  %a = load i32, ptr %v
  ret i32 %a
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "v", scope: !3, type: !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed))
!5 = !DILocation(line: 2, scope: !3)
; CHECK: #dbg_value(i32 %x, !4, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !5)
; CHECK-NEXT: #dbg_value(i32 %y, !4, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !5)
; CHECK-NEXT: ret i32 %x
