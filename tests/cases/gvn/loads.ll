; A load gives way to what memory is known to hold.
; ARGS: -S -verify-each -loopify-each -passes=gvn
declare void @anything()
declare void @keep(ptr)
declare void @peek(ptr captures(none))
declare i32 @reads(ptr) memory(argmem: read)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare noalias ptr @zeroed(i64) allockind("alloc,zeroed") memory(inaccessiblemem: readwrite)
@table = constant [2 x i32] [i32 3, i32 7]

; The call does not know the address yet.
define i32 @escapes_later() {
  %p = alloca i32
  store i32 7, ptr %p
  call void @anything()
  %v = load i32, ptr %p
  call void @keep(ptr %p)
  ret i32 %v
}
; CHECK-LABEL: @escapes_later(
; CHECK: ret i32 7

; This one does.
define i32 @escapes_first() {
  %p = alloca i32
  call void @keep(ptr %p)
  store i32 7, ptr %p
  call void @anything()
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @escapes_first(
; CHECK: %v = load
; CHECK: ret i32 %v

; It was only lent.
define i32 @lent() {
  %p = alloca i32
  call void @peek(ptr %p)
  store i32 7, ptr %p
  call void @anything()
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @lent(
; CHECK: ret i32 7

; It escaped in the iteration before.
define i32 @escapes_in_loop(i1 %c) {
entry:
  %p = alloca i32
  br label %loop
loop:
  store i32 7, ptr %p
  call void @anything()
  %v = load i32, ptr %p
  call void @keep(ptr %p)
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %v
}
; CHECK-LABEL: @escapes_in_loop(
; CHECK: %v = load
; CHECK: ret i32 %v

; Part of a wider store.
define i32 @part(ptr %q, i64 %x) {
  store i64 %x, ptr %q
  %p = getelementptr i8, ptr %q, i64 4
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @part(
; CHECK: lshr i64 %x, 32
; CHECK: trunc
; CHECK-NOT: load

; It reaches past the store.
define i32 @overhang(ptr %q, i64 %x) {
  store i64 %x, ptr %q
  %p = getelementptr i8, ptr %q, i64 6
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @overhang(
; CHECK: %v = load
; CHECK: ret i32 %v

; Other lanes may be poison.
define i32 @lane(ptr %p, <2 x i32> %x) {
  store <2 x i32> %x, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @lane(
; CHECK: extractelement
; CHECK-NOT: load

; The wider load may be poison through its other bytes.
define i32 @wider_load(ptr %p, ptr %q) {
  %w = load i64, ptr %p
  store volatile i64 %w, ptr null
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @wider_load(
; CHECK: %v = load
; CHECK: ret i32 %v

; This one is not.
define i32 @defined_wider_load(ptr %p, ptr %q) {
  %w = load i64, ptr %p, !noundef !{}
  store volatile i64 %w, ptr null
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @defined_wider_load(
; CHECK: trunc i64 %w
; CHECK-NOT: load

; A fill.
define i32 @fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 8, i1 false)
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @fill(
; CHECK: ret i32 16843009

; A copy of a constant.
define i32 @copy(ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr @table, i64 8, i1 false)
  %p = getelementptr i8, ptr %q, i64 4
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @copy(
; CHECK: ret i32 7

; Fresh memory.
define i32 @fresh() {
  %p = call ptr @zeroed(i64 4)
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @fresh(
; CHECK: ret i32 0

; The allocation of the iteration before is not fresh.
define i32 @stale(i1 %c) {
entry:
  br label %loop
loop:
  %p = phi ptr [ null, %entry ], [ %new, %rest ]
  %new = call ptr @zeroed(i64 4)
  br i1 %c, label %rest, label %exit
rest:
  store i32 7, ptr %new
  br label %loop
exit:
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @stale(
; CHECK-NOT: ret i32 0
; CHECK: ret i32

; A plain store does not serve an atomic load.
define i32 @atomic(ptr %p) {
  store i32 7, ptr %p
  %v = load atomic i32, ptr %p unordered, align 4
  ret i32 %v
}
; CHECK-LABEL: @atomic(
; CHECK: %v = load
; CHECK: ret i32 %v

; Another thread may write it.
define i32 @acquire(ptr %p, ptr %q) {
  store i32 7, ptr %p
  %f = load atomic i8, ptr %q acquire, align 1
  %v = load i32, ptr %p
  ret i32 %v
}
; CHECK-LABEL: @acquire(
; CHECK: %v = load
; CHECK: ret i32 %v

; Calls that read the same memory.
define i32 @calls(ptr noalias %p, ptr %q) {
  %x = call i32 @reads(ptr %p)
  store i32 1, ptr %q
  %y = call i32 @reads(ptr %p)
  store i32 1, ptr %p
  %z = call i32 @reads(ptr %p)
  ret i32 %y
}
; CHECK-LABEL: @calls(
; CHECK: %x = call
; CHECK-NOT: %y = call
; CHECK: %z = call
; CHECK: ret i32 %x
