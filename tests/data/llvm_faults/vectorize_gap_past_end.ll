; RUN: opt -S -passes=loop-vectorize -force-vector-width=2 -enable-interleaved-mem-accesses -vectorizer-min-trip-count=2 %s
; The loop reads cells 0 and 3. It tests first, so its last turn reads nothing, and the wide load of six cells is too long.
define void @every_third(ptr noalias noundef %cells, ptr noalias noundef %last) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %i1, %body ]
  %more = icmp slt i64 %i, 5
  br i1 %more, label %body, label %done
body:
  %cell = getelementptr inbounds i64, ptr %cells, i64 %i
  %v = load i64, ptr %cell
  store i64 %v, ptr %last
  %i1 = add nuw nsw i64 %i, 3
  br label %test
done:
  ret void
}
