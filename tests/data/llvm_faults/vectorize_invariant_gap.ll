; RUN: opt -S -passes=loop-vectorize -force-vector-width=4 -enable-interleaved-mem-accesses %s
; One wide load reads the keys and the values between them, which change. It keeps !invariant.load.
define void @hash_keys(ptr noundef %pairs) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %i1, %turn ]
  %key.place = getelementptr inbounds [2 x i32], ptr %pairs, i64 %i, i64 0
  %key = load i32, ptr %key.place, !invariant.load !{}
  %hash = mul i32 %key, 31
  %value.place = getelementptr inbounds [2 x i32], ptr %pairs, i64 %i, i64 1
  store i32 %hash, ptr %value.place
  %i1 = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %i1, 101
  br i1 %more, label %turn, label %done
done:
  ret void
}
