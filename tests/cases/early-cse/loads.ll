; ARGS: -passes=early-cse<memssa>
target datalayout = "e-i64:64"
declare void @use(...)
declare void @write()
declare i32 @read(ptr) memory(argmem: read) nounwind willreturn

; CHECK-LABEL: @past_unrelated_store(
; CHECK: @use(i32 %first, i32 %first, i32 7, i32 %r1, i32 %r1)
define void @past_unrelated_store(ptr noalias %p, ptr noalias %q) {
  %first = load i32, ptr %p
  %r1 = call i32 @read(ptr %p)
  store i32 7, ptr %q
  %second = load i32, ptr %p
  %stored = load i32, ptr %q
  %r2 = call i32 @read(ptr %p)
  call void (...) @use(i32 %first, i32 %second, i32 %stored, i32 %r1, i32 %r2)
  ret void
}

; CHECK-LABEL: @not_past_a_write_on_one_path(
; CHECK: @use(i32 %first, i32 %second)
define void @not_past_a_write_on_one_path(ptr %p, ptr %q, i1 %c) {
  %first = load i32, ptr %p
  br i1 %c, label %side, label %join
side:
  store i32 7, ptr %q
  br label %join
join:
  %second = load i32, ptr %p
  call void (...) @use(i32 %first, i32 %second)
  ret void
}

; CHECK-LABEL: @not_past_a_write_later_in_the_loop(
; CHECK: %each = load
define void @not_past_a_write_later_in_the_loop(ptr %p) {
  store i1 true, ptr %p
  br label %loop
loop:
  %each = load i1, ptr %p
  call void @write()
  br i1 %each, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @volatile_and_atomic(
; CHECK: @use(i32 %plain, i32 %atomic, i32 %volatile, i32 %volatile, i32 %acquired)
define void @volatile_and_atomic(ptr %p) {
  %plain = load i32, ptr %p
  %atomic = load atomic i32, ptr %p unordered, align 4
  %volatile = load volatile i32, ptr %p
  %after = load i32, ptr %p
  fence acquire
  %acquired = load i32, ptr %p
  call void (...) @use(i32 %plain, i32 %atomic, i32 %volatile, i32 %after, i32 %acquired)
  ret void
}

; CHECK-LABEL: @invariant(
; CHECK: @use(i32 %p1, i32 %p1, i32 %q1, i32 %q1, i64 %r1, i64 %r2)
define void @invariant(ptr %p, ptr %q, ptr %r) {
  %p1 = load i32, ptr %p
  %q1 = load i32, ptr %q
  %r1 = load i64, ptr %r
  call ptr @llvm.invariant.start.p0(i64 4, ptr %q)
  call ptr @llvm.invariant.start.p0(i64 4, ptr %r)
  call void @write()
  %p2 = load i32, ptr %p, !invariant.load !{}
  %q2 = load i32, ptr %q
  %r2 = load i64, ptr %r
  call void (...) @use(i32 %p1, i32 %p2, i32 %q1, i32 %q2, i64 %r1, i64 %r2)
  ret void
}

; CHECK-LABEL: @masked(
; CHECK: @use(<2 x i8> %v, <2 x i8> %filled)
define void @masked(ptr %p, <2 x i8> %v, <2 x i1> %mask) {
  call void @llvm.masked.store.v2i8.p0(<2 x i8> %v, ptr %p, <2 x i1> %mask)
  %any = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, <2 x i1> %mask, <2 x i8> poison)
  %filled = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, <2 x i1> %mask, <2 x i8> zeroinitializer)
  call void (...) @use(<2 x i8> %any, <2 x i8> %filled)
  ret void
}
