; ModuleID = 'row_sums.c'
source_filename = "row_sums.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nounwind uwtable
define dso_local void @row_sums(i32 noundef %n, i32 noundef %m, ptr noundef %a, ptr noundef %x, ptr noundef %y) #0 !dbg !12 {
entry:
  %n.addr = alloca i32, align 4
  %m.addr = alloca i32, align 4
  %a.addr = alloca ptr, align 8
  %x.addr = alloca ptr, align 8
  %y.addr = alloca ptr, align 8
  %i = alloca i32, align 4
  %cleanup.dest.slot = alloca i32, align 4
  %sum = alloca double, align 8
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4, !tbaa !8
  store i32 %m, ptr %m.addr, align 4, !tbaa !8
  store ptr %a, ptr %a.addr, align 8, !tbaa !15
  store ptr %x, ptr %x.addr, align 8, !tbaa !15
  store ptr %y, ptr %y.addr, align 8, !tbaa !15
  call void @llvm.lifetime.start.p0(ptr %i) #3, !dbg !18
  store i32 0, ptr %i, align 4, !dbg !19, !tbaa !8
  br label %for.cond, !dbg !18

for.cond:                                         ; preds = %for.inc10, %entry
  %0 = load i32, ptr %i, align 4, !dbg !20, !tbaa !8
  %1 = load i32, ptr %n.addr, align 4, !dbg !21, !tbaa !8
  %cmp = icmp slt i32 %0, %1, !dbg !22
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !dbg !23

for.cond.cleanup:                                 ; preds = %for.cond
  store i32 2, ptr %cleanup.dest.slot, align 4
  call void @llvm.lifetime.end.p0(ptr %i) #3, !dbg !24
  br label %for.end12

for.body:                                         ; preds = %for.cond
  call void @llvm.lifetime.start.p0(ptr %sum) #3, !dbg !25
  store double 0.000000e+00, ptr %sum, align 8, !dbg !26, !tbaa !27
  call void @llvm.lifetime.start.p0(ptr %j) #3, !dbg !29
  store i32 0, ptr %j, align 4, !dbg !30, !tbaa !8
  br label %for.cond1, !dbg !29

for.cond1:                                        ; preds = %for.inc, %for.body
  %2 = load i32, ptr %j, align 4, !dbg !31, !tbaa !8
  %3 = load i32, ptr %m.addr, align 4, !dbg !32, !tbaa !8
  %cmp2 = icmp slt i32 %2, %3, !dbg !33
  br i1 %cmp2, label %for.body4, label %for.cond.cleanup3, !dbg !34

for.cond.cleanup3:                                ; preds = %for.cond1
  store i32 5, ptr %cleanup.dest.slot, align 4
  call void @llvm.lifetime.end.p0(ptr %j) #3, !dbg !35
  br label %for.end

for.body4:                                        ; preds = %for.cond1
  %4 = load ptr, ptr %a.addr, align 8, !dbg !36, !tbaa !15
  %5 = load i32, ptr %i, align 4, !dbg !37, !tbaa !8
  %6 = load i32, ptr %m.addr, align 4, !dbg !38, !tbaa !8
  %mul = mul nsw i32 %5, %6, !dbg !39
  %7 = load i32, ptr %j, align 4, !dbg !40, !tbaa !8
  %add = add nsw i32 %mul, %7, !dbg !41
  %idxprom = sext i32 %add to i64, !dbg !36
  %arrayidx = getelementptr inbounds double, ptr %4, i64 %idxprom, !dbg !36
  %8 = load double, ptr %arrayidx, align 8, !dbg !36, !tbaa !27
  %9 = load ptr, ptr %x.addr, align 8, !dbg !42, !tbaa !15
  %10 = load i32, ptr %j, align 4, !dbg !43, !tbaa !8
  %idxprom5 = sext i32 %10 to i64, !dbg !42
  %arrayidx6 = getelementptr inbounds double, ptr %9, i64 %idxprom5, !dbg !42
  %11 = load double, ptr %arrayidx6, align 8, !dbg !42, !tbaa !27
  %12 = load double, ptr %sum, align 8, !dbg !44, !tbaa !27
  %13 = call double @llvm.fmuladd.f64(double %8, double %11, double %12), !dbg !45
  store double %13, ptr %sum, align 8, !dbg !46, !tbaa !27
  br label %for.inc, !dbg !47

for.inc:                                          ; preds = %for.body4
  %14 = load i32, ptr %j, align 4, !dbg !48, !tbaa !8
  %inc = add nsw i32 %14, 1, !dbg !49
  store i32 %inc, ptr %j, align 4, !dbg !50, !tbaa !8
  br label %for.cond1, !dbg !35, !llvm.loop !51

for.end:                                          ; preds = %for.cond.cleanup3
  %15 = load double, ptr %sum, align 8, !dbg !53, !tbaa !27
  %16 = load ptr, ptr %y.addr, align 8, !dbg !54, !tbaa !15
  %17 = load i32, ptr %i, align 4, !dbg !55, !tbaa !8
  %idxprom8 = sext i32 %17 to i64, !dbg !54
  %arrayidx9 = getelementptr inbounds double, ptr %16, i64 %idxprom8, !dbg !54
  store double %15, ptr %arrayidx9, align 8, !dbg !56, !tbaa !27
  call void @llvm.lifetime.end.p0(ptr %sum) #3, !dbg !57
  br label %for.inc10, !dbg !58

for.inc10:                                        ; preds = %for.end
  %18 = load i32, ptr %i, align 4, !dbg !59, !tbaa !8
  %inc11 = add nsw i32 %18, 1, !dbg !60
  store i32 %inc11, ptr %i, align 4, !dbg !61, !tbaa !8
  br label %for.cond, !dbg !24, !llvm.loop !62

for.end12:                                        ; preds = %for.cond.cleanup
  ret void, !dbg !65
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #2

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: nounwind uwtable
define dso_local void @triangle(i32 noundef %n, ptr noundef %a, ptr noundef %y) #0 !dbg !66 {
entry:
  %n.addr = alloca i32, align 4
  %a.addr = alloca ptr, align 8
  %y.addr = alloca ptr, align 8
  %i = alloca i32, align 4
  %cleanup.dest.slot = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4, !tbaa !8
  store ptr %a, ptr %a.addr, align 8, !tbaa !15
  store ptr %y, ptr %y.addr, align 8, !tbaa !15
  call void @llvm.lifetime.start.p0(ptr %i) #3, !dbg !67
  store i32 0, ptr %i, align 4, !dbg !68, !tbaa !8
  br label %for.cond, !dbg !67

for.cond:                                         ; preds = %for.inc7, %entry
  %0 = load i32, ptr %i, align 4, !dbg !69, !tbaa !8
  %1 = load i32, ptr %n.addr, align 4, !dbg !70, !tbaa !8
  %cmp = icmp slt i32 %0, %1, !dbg !71
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !dbg !72

for.cond.cleanup:                                 ; preds = %for.cond
  store i32 2, ptr %cleanup.dest.slot, align 4
  call void @llvm.lifetime.end.p0(ptr %i) #3, !dbg !73
  br label %for.end9

for.body:                                         ; preds = %for.cond
  call void @llvm.lifetime.start.p0(ptr %j) #3, !dbg !74
  store i32 0, ptr %j, align 4, !dbg !75, !tbaa !8
  br label %for.cond1, !dbg !74

for.cond1:                                        ; preds = %for.inc, %for.body
  %2 = load i32, ptr %j, align 4, !dbg !76, !tbaa !8
  %3 = load i32, ptr %i, align 4, !dbg !77, !tbaa !8
  %cmp2 = icmp slt i32 %2, %3, !dbg !78
  br i1 %cmp2, label %for.body4, label %for.cond.cleanup3, !dbg !79

for.cond.cleanup3:                                ; preds = %for.cond1
  store i32 5, ptr %cleanup.dest.slot, align 4
  call void @llvm.lifetime.end.p0(ptr %j) #3, !dbg !80
  br label %for.end

for.body4:                                        ; preds = %for.cond1
  %4 = load ptr, ptr %a.addr, align 8, !dbg !81, !tbaa !15
  %5 = load i32, ptr %j, align 4, !dbg !82, !tbaa !8
  %idxprom = sext i32 %5 to i64, !dbg !81
  %arrayidx = getelementptr inbounds double, ptr %4, i64 %idxprom, !dbg !81
  %6 = load double, ptr %arrayidx, align 8, !dbg !81, !tbaa !27
  %7 = load ptr, ptr %y.addr, align 8, !dbg !83, !tbaa !15
  %8 = load i32, ptr %i, align 4, !dbg !84, !tbaa !8
  %idxprom5 = sext i32 %8 to i64, !dbg !83
  %arrayidx6 = getelementptr inbounds double, ptr %7, i64 %idxprom5, !dbg !83
  %9 = load double, ptr %arrayidx6, align 8, !dbg !85, !tbaa !27
  %add = fadd double %9, %6, !dbg !86
  store double %add, ptr %arrayidx6, align 8, !dbg !87, !tbaa !27
  br label %for.inc, !dbg !88

for.inc:                                          ; preds = %for.body4
  %10 = load i32, ptr %j, align 4, !dbg !89, !tbaa !8
  %inc = add nsw i32 %10, 1, !dbg !90
  store i32 %inc, ptr %j, align 4, !dbg !91, !tbaa !8
  br label %for.cond1, !dbg !80, !llvm.loop !92

for.end:                                          ; preds = %for.cond.cleanup3
  br label %for.inc7, !dbg !95

for.inc7:                                         ; preds = %for.end
  %11 = load i32, ptr %i, align 4, !dbg !96, !tbaa !8
  %inc8 = add nsw i32 %11, 1, !dbg !97
  store i32 %inc8, ptr %i, align 4, !dbg !98, !tbaa !8
  br label %for.cond, !dbg !73, !llvm.loop !99

for.end9:                                         ; preds = %for.cond.cleanup
  ret void, !dbg !100
}

attributes #0 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "row_sums.c", directory: ".", checksumkind: CSK_MD5, checksum: "aef7a4402ba0ec6f13d4d21951215a50")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C/C++ TBAA"}
!12 = distinct !DISubprogram(name: "row_sums", scope: !1, file: !1, line: 4, type: !13, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !{!16, !16, i64 0}
!16 = !{!"p1 double", !17, i64 0}
!17 = !{!"any pointer", !10, i64 0}
!18 = !DILocation(line: 6, column: 8, scope: !12)
!19 = !DILocation(line: 6, column: 12, scope: !12, atomGroup: 1, atomRank: 1)
!20 = !DILocation(line: 6, column: 19, scope: !12)
!21 = !DILocation(line: 6, column: 23, scope: !12)
!22 = !DILocation(line: 6, column: 21, scope: !12, atomGroup: 2, atomRank: 1)
!23 = !DILocation(line: 6, column: 3, scope: !12, atomGroup: 3, atomRank: 1)
!24 = !DILocation(line: 6, column: 3, scope: !12)
!25 = !DILocation(line: 7, column: 5, scope: !12)
!26 = !DILocation(line: 7, column: 12, scope: !12, atomGroup: 4, atomRank: 1)
!27 = !{!28, !28, i64 0}
!28 = !{!"double", !10, i64 0}
!29 = !DILocation(line: 8, column: 10, scope: !12)
!30 = !DILocation(line: 8, column: 14, scope: !12, atomGroup: 5, atomRank: 1)
!31 = !DILocation(line: 8, column: 21, scope: !12)
!32 = !DILocation(line: 8, column: 25, scope: !12)
!33 = !DILocation(line: 8, column: 23, scope: !12, atomGroup: 6, atomRank: 1)
!34 = !DILocation(line: 8, column: 5, scope: !12, atomGroup: 7, atomRank: 1)
!35 = !DILocation(line: 8, column: 5, scope: !12)
!36 = !DILocation(line: 8, column: 40, scope: !12)
!37 = !DILocation(line: 8, column: 42, scope: !12)
!38 = !DILocation(line: 8, column: 46, scope: !12)
!39 = !DILocation(line: 8, column: 44, scope: !12)
!40 = !DILocation(line: 8, column: 50, scope: !12)
!41 = !DILocation(line: 8, column: 48, scope: !12)
!42 = !DILocation(line: 8, column: 55, scope: !12)
!43 = !DILocation(line: 8, column: 57, scope: !12)
!44 = !DILocation(line: 8, column: 37, scope: !12)
!45 = !DILocation(line: 8, column: 37, scope: !12, atomGroup: 8, atomRank: 2)
!46 = !DILocation(line: 8, column: 37, scope: !12, atomGroup: 8, atomRank: 1)
!47 = !DILocation(line: 8, column: 33, scope: !12, atomGroup: 10, atomRank: 1)
!48 = !DILocation(line: 8, column: 29, scope: !12)
!49 = !DILocation(line: 8, column: 29, scope: !12, atomGroup: 9, atomRank: 2)
!50 = !DILocation(line: 8, column: 29, scope: !12, atomGroup: 9, atomRank: 1)
!51 = distinct !{!51, !35, !52}
!52 = !DILocation(line: 8, column: 58, scope: !12)
!53 = !DILocation(line: 9, column: 12, scope: !12, atomGroup: 11, atomRank: 2)
!54 = !DILocation(line: 9, column: 5, scope: !12)
!55 = !DILocation(line: 9, column: 7, scope: !12)
!56 = !DILocation(line: 9, column: 10, scope: !12, atomGroup: 11, atomRank: 1)
!57 = !DILocation(line: 10, column: 3, scope: !12)
!58 = !DILocation(line: 10, column: 3, scope: !12, atomGroup: 13, atomRank: 1)
!59 = !DILocation(line: 6, column: 27, scope: !12)
!60 = !DILocation(line: 6, column: 27, scope: !12, atomGroup: 12, atomRank: 2)
!61 = !DILocation(line: 6, column: 27, scope: !12, atomGroup: 12, atomRank: 1)
!62 = distinct !{!62, !24, !57, !63, !64}
!63 = !{!"llvm.loop.mustprogress"}
!64 = !{!"llvm.loop.unroll_and_jam.count", i32 4}
!65 = !DILocation(line: 11, column: 1, scope: !12, atomGroup: 14, atomRank: 1)
!66 = distinct !DISubprogram(name: "triangle", scope: !1, file: !1, line: 13, type: !13, scopeLine: 13, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!67 = !DILocation(line: 15, column: 8, scope: !66)
!68 = !DILocation(line: 15, column: 12, scope: !66, atomGroup: 1, atomRank: 1)
!69 = !DILocation(line: 15, column: 19, scope: !66)
!70 = !DILocation(line: 15, column: 23, scope: !66)
!71 = !DILocation(line: 15, column: 21, scope: !66, atomGroup: 2, atomRank: 1)
!72 = !DILocation(line: 15, column: 3, scope: !66, atomGroup: 3, atomRank: 1)
!73 = !DILocation(line: 15, column: 3, scope: !66)
!74 = !DILocation(line: 17, column: 10, scope: !66)
!75 = !DILocation(line: 17, column: 14, scope: !66, atomGroup: 4, atomRank: 1)
!76 = !DILocation(line: 17, column: 21, scope: !66)
!77 = !DILocation(line: 17, column: 25, scope: !66)
!78 = !DILocation(line: 17, column: 23, scope: !66, atomGroup: 5, atomRank: 1)
!79 = !DILocation(line: 17, column: 5, scope: !66, atomGroup: 6, atomRank: 1)
!80 = !DILocation(line: 17, column: 5, scope: !66)
!81 = !DILocation(line: 17, column: 41, scope: !66)
!82 = !DILocation(line: 17, column: 43, scope: !66)
!83 = !DILocation(line: 17, column: 33, scope: !66)
!84 = !DILocation(line: 17, column: 35, scope: !66)
!85 = !DILocation(line: 17, column: 38, scope: !66)
!86 = !DILocation(line: 17, column: 38, scope: !66, atomGroup: 7, atomRank: 2)
!87 = !DILocation(line: 17, column: 38, scope: !66, atomGroup: 7, atomRank: 1)
!88 = !DILocation(line: 17, column: 33, scope: !66, atomGroup: 9, atomRank: 1)
!89 = !DILocation(line: 17, column: 29, scope: !66)
!90 = !DILocation(line: 17, column: 29, scope: !66, atomGroup: 8, atomRank: 2)
!91 = !DILocation(line: 17, column: 29, scope: !66, atomGroup: 8, atomRank: 1)
!92 = distinct !{!92, !80, !93, !94}
!93 = !DILocation(line: 17, column: 44, scope: !66)
!94 = !{!"llvm.loop.interleave.count", i32 2}
!95 = !DILocation(line: 17, column: 44, scope: !66, atomGroup: 11, atomRank: 1)
!96 = !DILocation(line: 15, column: 27, scope: !66)
!97 = !DILocation(line: 15, column: 27, scope: !66, atomGroup: 10, atomRank: 2)
!98 = !DILocation(line: 15, column: 27, scope: !66, atomGroup: 10, atomRank: 1)
!99 = distinct !{!99, !73, !93, !63, !64}
!100 = !DILocation(line: 18, column: 1, scope: !66, atomGroup: 12, atomRank: 1)
