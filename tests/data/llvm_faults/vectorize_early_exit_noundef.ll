; RUN: opt -S -passes=loop-vectorize -force-vector-width=1 -force-vector-interleave=2 %s
; An interleaved search loads past its early exit, and that load keeps !range and !noundef.
define i64 @first_set(ptr noundef dereferenceable(64) %flags) nofree nosync {
entry:
  br label %look
look:
  %i = phi i64 [ 0, %entry ], [ %i1, %next ]
  %place = getelementptr inbounds i8, ptr %flags, i64 %i
  %flag = load i8, ptr %place, !range !{i8 0, i8 2}, !noundef !{}
  %is.set = icmp ne i8 %flag, 0
  br i1 %is.set, label %done, label %next
next:
  %i1 = add i64 %i, 1
  %more = icmp ne i64 %i1, 64
  br i1 %more, label %look, label %done
done:
  %found = phi i64 [ 1, %look ], [ 0, %next ]
  ret i64 %found
}
