; Input with debug intrinsics gets intrinsics back, and the declaration that they need.
; ARGS: -passes=mem2reg,dce
declare void @llvm.dbg.declare(metadata, metadata, metadata)
define i64 @f(i1 %c, i64 %x) !dbg !3 {
entry:
  %v = alloca i64
  call void @llvm.dbg.declare(metadata ptr %v, metadata !4, metadata !DIExpression()), !dbg !5
  %dead = add i64 %x, 7
  store i64 %dead, ptr %v
  store i64 1, ptr %v
  br i1 %c, label %then, label %join
then:
  store i64 %x, ptr %v
  br label %join
join:
  %r = load i64, ptr %v
  ret i64 %r
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "v", scope: !3, type: !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed))
!5 = !DILocation(line: 2, scope: !3)
; CHECK: @llvm.dbg.value(metadata i64 %x, metadata !4, metadata !DIExpression(DW_OP_plus_uconst, 7, DW_OP_stack_value))
; CHECK-NEXT: @llvm.dbg.value(metadata i64 1,
; CHECK: %v.0 = phi
; CHECK-NEXT: call void @llvm.dbg.value(metadata i64 %v.0, metadata !4, metadata !DIExpression()), !dbg !5
; CHECK: declare void @llvm.dbg.value(metadata, metadata, metadata)
