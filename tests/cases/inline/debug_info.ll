; Locations, those in a loop's id too, say where they were inlined.
; ARGS: -passes=inline
define void @wait(i1 %more) !dbg !3 {
entry:
    #dbg_value(i1 %more, !5, !DIExpression(), !6)
  br label %loop, !dbg !6
loop:
  br i1 %more, label %loop, label %done, !dbg !6, !llvm.loop !8
done:
  ret void, !dbg !6
}

; CHECK-LABEL: @caller(
; CHECK: #dbg_value(i1 %flag, !5, !DIExpression(), ![[PLACE:[0-9]+]])
; CHECK: !dbg ![[PLACE]], !llvm.loop ![[LOOP:[0-9]+]]
; CHECK: ![[PLACE]] = !DILocation(line: 2, scope: !3, inlinedAt: ![[CALL:[0-9]+]])
; CHECK: ![[LOOP]] = distinct !{![[LOOP]], ![[PLACE]], !9}
; CHECK: ![[CALL]] = distinct !DILocation(line: 7, scope: !4)
define void @caller(i1 %flag) !dbg !4 {
  call void @wait(i1 %flag), !dbg !7
  ret void, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "wait.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "wait", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "caller", file: !1, line: 6, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocalVariable(name: "more", scope: !3, file: !1, line: 1)
!6 = !DILocation(line: 2, scope: !3)
!7 = !DILocation(line: 7, scope: !4)
!8 = distinct !{!8, !6, !9}
!9 = !{!"llvm.loop.unroll.disable"}
