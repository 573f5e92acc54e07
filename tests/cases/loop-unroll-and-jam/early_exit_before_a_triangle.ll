; Whether the inner loop runs at all is read from a buffer, ahead of that loop.
; ARGS: -O2 -pass-remarks=loop-unroll-and-jam
; STDERR: jammed
; CHECK: define {{.*}}i32 @rows(
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
define i32 @rows(i32 %n, ptr %a, ptr %b, ptr %c) {
entry:
  br label %for.cond
for.cond:
  %s.0 = phi i32 [ 1, %entry ], [ %s.2, %for.end ]
  %i.0 = phi i32 [ 0, %entry ], [ %inc12, %for.end ]
  %cmp = icmp slt i32 %i.0, %n
  br i1 %cmp, label %for.body, label %for.end13
for.body:
  %idxprom = sext i32 %i.0 to i64
  %arrayidx = getelementptr inbounds i32, ptr %a, i64 %idxprom
  %0 = load i32, ptr %arrayidx
  %cmp1 = icmp eq i32 %0, 0
  br i1 %cmp1, label %for.end13, label %for.cond2
for.cond2:
  %s.2 = phi i32 [ %add8, %for.body5 ], [ %i.0, %for.body ]
  %j.0 = phi i32 [ %inc, %for.body5 ], [ 0, %for.body ]
  %cmp3 = icmp slt i32 %j.0, %i.0
  br i1 %cmp3, label %for.body5, label %for.end
for.body5:
  %mul = mul i32 %s.2, 5
  %add = add nsw i32 %i.0, %j.0
  %idxprom6 = sext i32 %add to i64
  %arrayidx7 = getelementptr inbounds i32, ptr %b, i64 %idxprom6
  %1 = load i32, ptr %arrayidx7
  %add8 = add i32 %mul, %1
  %inc = add nsw i32 %j.0, 1
  br label %for.cond2
for.end:
  %sub = sub nsw i32 0, %i.0
  %idxprom9 = sext i32 %sub to i64
  %arrayidx10 = getelementptr inbounds i32, ptr %c, i64 %idxprom9
  store i32 %s.2, ptr %arrayidx10
  %inc12 = add nsw i32 %i.0, 1
  br label %for.cond, !llvm.loop !0
for.end13:
  %s.1 = phi i32 [ %s.0, %for.cond ], [ %i.0, %for.body ]
  ret i32 %s.1
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll_and_jam.count", i32 4}
