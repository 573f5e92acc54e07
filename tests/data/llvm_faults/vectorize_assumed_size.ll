; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 %s
; The pass crashes while it holds an inclusive bound against the size that is assumed.
define i64 @find_zero(ptr %text, i64 %last) nosync nofree {
entry:
  call void @llvm.assume(i1 true) [ "dereferenceable"(ptr %text, i64 %last) ]
  br label %look
look:
  %i = phi i64 [ 0, %entry ], [ %i1, %next ]
  %place = getelementptr i8, ptr %text, i64 %i
  %letter = load i8, ptr %place
  %is.end = icmp eq i8 %letter, 0
  br i1 %is.end, label %done, label %next
next:
  %i1 = add i64 %i, 1
  %more = icmp sle i64 %i1, %last
  br i1 %more, label %look, label %done
done:
  %found = phi i64 [ %i, %look ], [ -1, %next ]
  ret i64 %found
}
